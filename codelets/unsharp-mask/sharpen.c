#include <math.h>

void sharpen(int w, int h, int radius, float sigma, float amount, const float *photo, float *tmp,
             float *sharp)
{
    float taps[2 * radius + 1], total = 0;
    int x, y, k;

    for (k = -radius; k <= radius; k++) {
        taps[k + radius] = exp(-0.5 * pow(k / sigma, 2));
        total += taps[k + radius];
    }

    /* Pixels outside the photograph count as black. */
    for (y = 0; y < h; y++)
        for (x = 0; x < w; x++) {
            float sum = 0;
            for (k = -radius; k <= radius; k++)
                if (x + k >= 0 && x + k < w)
                    sum += taps[k + radius] * photo[y * w + x + k];
            tmp[y * w + x] = sum / total;
        }

    for (x = 0; x < w; x++)
        for (y = 0; y < h; y++) {
            float sum = 0;
            for (k = -radius; k <= radius; k++)
                if (y + k >= 0 && y + k < h)
                    sum += taps[k + radius] * tmp[(y + k) * w + x];
            sharp[y * w + x] = (1 + amount) * photo[y * w + x] - amount * sum / total;
        }
}
