#include <stdint.h>

typedef uint8_t pixel;

/* The result lacks the one-pixel border. */
void dilate(int width, int height, const pixel *src, pixel *dst)
{
    for (int y = 0; y < height - 2; y++) {
        for (int x = 0; x < width - 2; x++) {
            pixel brightest = 0;
            for (int dy = 0; dy < 3; dy++) {
                for (int dx = 0; dx < 3; dx++) {
                    pixel v = src[(y + dy) * width + x + dx];
                    if (v > brightest)
                        brightest = v;
                }
            }
            dst[y * (width - 2) + x] = brightest;
        }
    }
}
