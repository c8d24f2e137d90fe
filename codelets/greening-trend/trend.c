#define PIX(t, y, x) (((t) * ny + (y)) * nx + (x))
#define CLOUDY 85 /* per cent */

/* Years are counted from the middle of the record. */
void pixel_trends(int scenes, int ny, int nx, const float *year, const float *ndvi,
                  const unsigned char *cloud, float *slope)
{
    int x, y, t;
    float n, st, sv, stt, stv;

    for (y = 0; y < ny; y++) {
        for (x = 0; x < nx; x++) {
            n = st = sv = stt = stv = 0.0;
            for (t = 0; t < scenes; t++) {
                if (cloud[PIX(t, y, x)] < CLOUDY) {
                    n += 1.0;
                    st += year[t];
                    sv += ndvi[PIX(t, y, x)];
                    stt += year[t] * year[t];
                    stv += year[t] * ndvi[PIX(t, y, x)];
                }
            }
            slope[y * nx + x] = n > 2 ? (n * stv - st * sv) / (n * stt - st * st) : 0.0;
        }
    }
}
