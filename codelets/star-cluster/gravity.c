#include <math.h>

/* G = 1. A star's pull on itself vanishes, since the separation is zero and eps2 is not. */
void accelerations(int n, float eps2, const float *mass, const float *x, const float *y,
                   const float *z, float *ax, float *ay, float *az)
{
    for (int i = 0; i < n; i++) {
        ax[i] = 0;
        ay[i] = 0;
        az[i] = 0;
        for (int j = 0; j < n; j++) {
            float dx = x[j] - x[i];
            float dy = y[j] - y[i];
            float dz = z[j] - z[i];
            float r2 = dx * dx + dy * dy + dz * dz + eps2;
            float pull = mass[j] / (r2 * sqrtf(r2));
            ax[i] += pull * dx;
            ay[i] += pull * dy;
            az[i] += pull * dz;
        }
    }
}
