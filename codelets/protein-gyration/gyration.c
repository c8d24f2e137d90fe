#include <math.h>

void gyration_radii(int frames, int atoms, const float xyz[frames][atoms][3], const float *mass,
                    float *radius)
{
    for (int f = 0; f < frames; f++) {
        float centre[3], total = 0, moment = 0;

        for (int a = 0; a < atoms; a++)
            total += mass[a];

        // centre of mass
        for (int d = 0; d < 3; d++) {
            centre[d] = 0;
            for (int a = 0; a < atoms; a++)
                centre[d] += mass[a] * xyz[f][a][d] / total;
        }

        for (int a = 0; a < atoms; a++)
            for (int d = 0; d < 3; d++)
                moment += mass[a] * pow(xyz[f][a][d] - centre[d], 2);
        radius[f] = sqrt(moment / total);
    }
}
