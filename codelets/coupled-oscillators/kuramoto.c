#include <math.h>

/* Uses sin(b - a) = sin b cos a - cos b sin a. */
void kuramoto(int n, int steps, float dt, const float *link, const float *omega, float *phase,
              float *s, float *c)
{
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < n; i++) {
            s[i] = sin(phase[i]);
            c[i] = cos(phase[i]);
        }
        #pragma omp parallel for
        for (int i = 0; i < n; i++) {
            float mean_sin = 0, mean_cos = 0;
            for (int j = 0; j < n; j++) {
                mean_sin += link[i * n + j] * s[j];
                mean_cos += link[i * n + j] * c[j];
            }
            phase[i] += dt * (omega[i] + mean_sin * c[i] - mean_cos * s[i]);
        }
    }
}
