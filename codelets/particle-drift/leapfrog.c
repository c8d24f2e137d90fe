#include <stddef.h>

/* One leapfrog step. The three components are treated alike, so one flat loop does. */
void kick_drift(size_t particles, float dt, const float *restrict acc, float *restrict vel,
                float *restrict pos)
{
    for (size_t i = 0; i < 3 * particles; i++) {
        vel[i] += dt * acc[i];
        pos[i] += dt * vel[i];
    }
}
