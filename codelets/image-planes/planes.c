#include <stdint.h>

#define CHANNELS 3
#define NHWC(n, y, x, c) ((((n) * height + (y)) * width + (x)) * CHANNELS + (c))
#define NCHW(n, c, y, x) ((((n) * CHANNELS + (c)) * height + (y)) * width + (x))

void to_planes(int images, int height, int width, const uint8_t *pixels, const float *mean,
               const float *spread, float *planes)
{
    for (int n = 0; n < images; n++)
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                for (int c = 0; c < CHANNELS; c++)
                    planes[NCHW(n, c, y, x)] =
                        (pixels[NHWC(n, y, x, c)] / 255.0 - mean[c]) / spread[c];
}
