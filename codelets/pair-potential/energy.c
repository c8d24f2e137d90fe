#define SQR(x) ((x) * (x))
#define SOFT_CORE 0.5 /* keeps the energy of overlapping atoms finite */

/* In reduced units: sigma = epsilon = 1. */
double pair_energy(int atoms, double cutoff, const double pos[][3])
{
    double energy = 0.0;

    for (int a = 0; a < atoms - 1; a++) {
        for (int b = a + 1; b < atoms; b++) {
            double r2 = SQR(pos[a][0] - pos[b][0]) + SQR(pos[a][1] - pos[b][1])
                      + SQR(pos[a][2] - pos[b][2]);
            if (r2 < SQR(cutoff)) {
                double s6 = 1.0 / (SOFT_CORE + r2 * r2 * r2);
                energy += 4.0 * s6 * (s6 - 1.0);
            }
        }
    }
    return energy;
}
