#define SPAN 5

/* The image comes with a margin of two pixels on every side. */
__kernel void blur(int width, int height, __constant float *psf, __global const float *image,
                   __global float *blurred)
{
    int x = get_global_id(0);
    int pitch = width + SPAN - 1;

    for (int line = 0; line < LINES; line++) {
        int y = get_global_id(1) * LINES + line;
        if (x < width && y < height) {
            float sum = 0.0f;
            for (int j = 0; j < SPAN; j++)
                for (int i = 0; i < SPAN; i++)
                    sum += psf[j * SPAN + i] * image[(y + j) * pitch + x + i];
            blurred[y * width + x] = sum;
        }
    }
}
