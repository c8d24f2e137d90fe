#include <math.h>
#include <string.h>

double forward_filter(int states, int steps, int symbols, const double *trans, const double *emit,
                      const int *seen, double *belief, double *work)
{
    double *old = belief, *new = work, loglik = 0.0;

    for (int t = 0; t < steps; t++) {
        double norm = 0.0;
        for (int to = 0; to < states; to++) {
            double p = 0.0;
            for (int from = 0; from < states; from++)
                p += old[from] * trans[from * states + to];
            new[to] = p * emit[to * symbols + seen[t]];
            norm += new[to];
        }
        /* rescale, or the probabilities underflow */
        for (int s = 0; s < states; s++)
            new[s] /= norm;
        loglik += log(norm);

        double *tmp = old;
        old = new;
        new = tmp;
    }
    if (old != belief)
        memcpy(belief, old, states * sizeof(double));
    return loglik;
}
