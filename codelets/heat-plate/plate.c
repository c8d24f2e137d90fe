#define AT(x, y) ((y) * nx + (x))

/* The edges keep their temperature. Stable for fourier < 1/4. */
void heat_plate(int nx, int ny, int steps, double fourier, double loss, double air,
                const double *heater, double *temp, double *change)
{
    for (int step = 0; step < steps; step++) {
        for (int y = 1; y < ny - 1; y++) {
            for (int x = 1; x < nx - 1; x++) {
                double t = temp[AT(x, y)];
                double around = temp[AT(x - 1, y)] + temp[AT(x + 1, y)]
                              + temp[AT(x, y - 1)] + temp[AT(x, y + 1)];
                change[AT(x, y)] = fourier * (around - 4.0 * t) - loss * (t - air)
                                 + heater[AT(x, y)];
            }
        }
        for (int y = 1; y < ny - 1; y++)
            for (int x = 1; x < nx - 1; x++)
                temp[AT(x, y)] += change[AT(x, y)];
    }
}
