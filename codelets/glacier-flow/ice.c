#include <math.h>

/* What flows in from a neighbour. Thick ice flows much more easily. */
static inline double inflow(double here, double there, double softness, double dx)
{
    double h = (here + there) / 2;
    return softness * h * pow(h, 2) * (there - here) / (dx * dx);
}

void thin_ice(int nx, int ny, int years, double softness, double dx, const double *snow,
              double *thick, double *spare)
{
    double *h = thick, *hnew = spare;

    for (int year = 0; year < years; year++) {
#pragma omp parallel for
        for (int j = 0; j < ny; j++) {
            for (int i = 0; i < nx; i++) {
                int p = j * nx + i;
                double gain = snow[p];
                if (i > 0)      gain += inflow(h[p], h[p - 1], softness, dx);
                if (i < nx - 1) gain += inflow(h[p], h[p + 1], softness, dx);
                if (j > 0)      gain += inflow(h[p], h[p - nx], softness, dx);
                if (j < ny - 1) gain += inflow(h[p], h[p + nx], softness, dx);
                hnew[p] = h[p] + gain;
            }
        }
        double *swap = h;
        h = hnew;
        hnew = swap;
    }
    if (h != thick)
        for (int p = 0; p < nx * ny; p++)
            thick[p] = h[p];
}
