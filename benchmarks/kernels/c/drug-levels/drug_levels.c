#include <math.h>
#define FOR(i, n) for (int i = 0; i < (n); i++)
#define INTERVAL 8.0 /* hours between doses */

void drug_levels(int np, int nt, int nd, double ka[], double ke[], double dose[], double conc[])
{
    FOR(t, nt) FOR(p, np) {
        double c = 0;
        FOR(d, nd) {
            double since = t + 0.5 - d * INTERVAL;
            if (since > 0)
                c += dose[d] * ka[p] / (ka[p] - ke[p]) * (exp(-ke[p] * since) - exp(-ka[p] * since));
        }
        conc[p * nt + t] = c;
    }
}
