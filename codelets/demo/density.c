#include "density.h"

#include <math.h>

/* Kernel density estimate on a grid, with the Epanechnikov kernel. */
void density(int samples, int points, double bandwidth, const double *sample, const double *grid,
             double *estimate)
{
    for (int p = 0; p < points; p++) {
        double sum = 0;
        for (int s = 0; s < samples; s++) {
            double u = (grid[p] - sample[s]) / bandwidth;
            sum += 0.75 * fmax(1 - u * u, 0);
        }
        estimate[p] = sum / (samples * bandwidth);
    }
}
