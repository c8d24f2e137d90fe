#include <math.h>

/* Beer's law, layer by layer from the top of the canopy. */
void leaf_light(int np, int nl, int nh, const double *lai, const double *sun, double *got)
{
    for (int p = 0; p < np; p++) {
        got[p] = 0.0;
        for (int h = 0; h < nh; h++) {
            for (int l = 0; l < nl; l++) {
                double above = 0.0;
                for (int m = 0; m < l; m++)
                    above += lai[p * nl + m];
                got[p] += sun[h] * lai[p * nl + l] * exp(-0.5 * above / sun[h]);
            }
        }
    }
}
