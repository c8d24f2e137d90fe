static inline int clamp(int v, int lo, int hi)
{
    return v < lo ? lo : v > hi ? hi : v;
}

/* Perona and Malik's flux: small across a large difference. */
static inline float flux(float d, float kappa)
{
    return d / (1.0 + (d / kappa) * (d / kappa));
}

void denoise(int width, int height, int iterations, float kappa, float *image, float *next)
{
    for (int it = 0; it < iterations; it++) {
        for (int y = 0; y < height; y++) {
            for (int x = 0; x < width; x++) {
                float c = image[y * width + x];
                float n = image[clamp(y - 1, 0, height - 1) * width + x];
                float s = image[clamp(y + 1, 0, height - 1) * width + x];
                float w = image[y * width + clamp(x - 1, 0, width - 1)];
                float e = image[y * width + clamp(x + 1, 0, width - 1)];
                next[y * width + x] = c + 0.2 * (flux(n - c, kappa) + flux(s - c, kappa)
                                               + flux(w - c, kappa) + flux(e - c, kappa));
            }
        }
        for (int i = 0; i < width * height; i++)
            image[i] = next[i];
    }
}
