#include <math.h>

/* The separation from the nearest periodic image. */
static inline float nearest(float d, float box)
{
    if (d > 0.5 * box) d -= box;
    if (d < -0.5 * box) d += box;
    return d;
}

void sph_density(int n, float box, float h, const float pos[][3], const float *mass, float *rho)
{
    for (int i = 0; i < n; i++) {
        rho[i] = 0.0;
        for (int j = 0; j < n; j++) {
            float dx = nearest(pos[i][0] - pos[j][0], box);
            float dy = nearest(pos[i][1] - pos[j][1], box);
            float dz = nearest(pos[i][2] - pos[j][2], box);
            float q = 1.0 - (dx * dx + dy * dy + dz * dz) / (h * h);
            if (q > 0.0)
                rho[i] += mass[j] * 315.0 / (64.0 * M_PI * h * h * h) * q * q * q;
        }
    }
}
