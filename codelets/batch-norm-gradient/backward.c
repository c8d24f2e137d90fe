#include <math.h>

#define EPS 1e-5

/* xhat is the normalized input, saved by the forward pass. */
void norm_backward(int batch, int features, const float *xhat, const float *dy,
                   const float *gamma, const float *var, float *dgamma, float *dbeta, float *dx)
{
    for (int f = 0; f < features; f++) {
        dgamma[f] = 0;
        dbeta[f] = 0;
        for (int b = 0; b < batch; b++) {
            dgamma[f] += dy[b * features + f] * xhat[b * features + f];
            dbeta[f] += dy[b * features + f];
        }
        for (int b = 0; b < batch; b++) {
            int at = b * features + f;
            float centred = dy[at] - dbeta[f] / batch - xhat[at] * dgamma[f] / batch;
            dx[at] = gamma[f] * centred / sqrt(var[f] + EPS);
        }
    }
}
