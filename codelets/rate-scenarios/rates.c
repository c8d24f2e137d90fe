#include <math.h>
#include <stddef.h>

/* Euler steps of the Cox-Ingersoll-Ross model, one month at a time. */
void short_rates(size_t months, size_t paths, float r0, float level, float speed, float vol,
                 const float *shock, float *discount)
{
    const float dt = 1.0 / 12;

    for (size_t p = 0; p < paths; p++) {
        float r = r0, value = 1;
        for (size_t m = 0; m < months; m++) {
            r += speed * (level - r) * dt + vol * sqrtf(fabsf(r) * dt) * shock[m * paths + p];
            value /= 1 + r * dt;
            discount[m * paths + p] = value;
        }
    }
}
