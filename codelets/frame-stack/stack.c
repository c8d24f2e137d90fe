#include <stddef.h>
#include <stdint.h>

/* Dropping the extremes removes cosmic rays and dead readings. */
static void trimmed_mean(const uint16_t **frame, size_t frames, size_t pixels, float *stacked)
{
    for (size_t p = 0; p < pixels; p++) {
        int sum = 0, lo = 65535, hi = 0;
        for (size_t f = 0; f < frames; f++) {
            int v = frame[f][p];
            sum += v;
            if (v < lo) lo = v;
            if (v > hi) hi = v;
        }
        stacked[p] = (float)(sum - lo - hi) / (frames - 2);
    }
}

void stack_frames(size_t frames, size_t pixels, const uint16_t *raw, float *stacked)
{
    const uint16_t *frame[frames];
    for (size_t f = 0; f < frames; f++)
        frame[f] = raw + f * pixels;
    trimmed_mean(frame, frames, pixels, stacked);
}
