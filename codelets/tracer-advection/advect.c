#include "limiter.h"

/* courant and flux belong to the left face of each cell. Two cells at each end are ghosts. */
void advect(int channels, int cells, const double *courant, double *q, double *flux)
{
    for (int ch = 0; ch < channels; ch++) {
        const double *c = courant + ch * cells;
        double *row = q + ch * cells;

        for (int i = 2; i < cells - 1; i++) {
            double jump = row[i] - row[i - 1];
            if (c[i] >= 0.0) {
                double slope = minmod(row[i - 1] - row[i - 2], jump);
                flux[i] = c[i] * (row[i - 1] + 0.5 * (1.0 - c[i]) * slope);
            } else {
                double slope = minmod(jump, row[i + 1] - row[i]);
                flux[i] = c[i] * (row[i] - 0.5 * (1.0 + c[i]) * slope);
            }
        }
        for (int i = 2; i < cells - 2; i++)
            row[i] -= flux[i + 1] - flux[i];
    }
}
