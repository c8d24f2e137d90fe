#include <math.h>

static const double GAS_CONSTANT = 8.314462618; /* J / (mol K) */

void heat_release(int ncell, int nreac, const double kelvin[], const double prefactor[],
                  const double beta[], const double activation[], const double enthalpy[],
                  double heat[])
{
    for (int c = 0; c < ncell; c++) {
        heat[c] = 0.0;
        for (int r = 0; r < nreac; r++) {
            double rate = prefactor[r] * pow(kelvin[c], beta[r])
                        * exp(-activation[r] / (GAS_CONSTANT * kelvin[c]));
            heat[c] += rate * enthalpy[r];
        }
    }
}
