/* Kernel density estimate on a grid, with the Epanechnikov kernel. */
#include <math.h>

void density(int samples, int points, float bandwidth, const float *sample, const float *grid,
             float *estimate)
{
    for (int p = 0; p < points; p++) {
        float sum = 0;
        for (int s = 0; s < samples; s++) {
            float u = (grid[p] - sample[s]) / bandwidth;
            sum += 0.75f * fmaxf(1 - u * u, 0);
        }
        estimate[p] = sum / (samples * bandwidth);
    }
}
