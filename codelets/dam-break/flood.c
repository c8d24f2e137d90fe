#include <math.h>

static const double g = 9.81;

static inline double momentum_flux(double h, double q) { return q * q / h + 0.5 * g * pow(h, 2); }
static inline double wave_speed(double h, double q) { return fabs(q / h) + sqrt(g * h); }

/* h is depth and q discharge. Face i lies between cells i - 1 and i; the end cells stay fixed. */
void flood(int cells, int steps, double dt, double dx, double *h, double *q, double *fh, double *fq)
{
    for (int n = 0; n < steps; n++) {
        for (int i = 1; i < cells; i++) {
            double c = fmax(wave_speed(h[i-1], q[i-1]), wave_speed(h[i], q[i]));
            fh[i] = 0.5 * (q[i-1] + q[i] - c * (h[i] - h[i-1]));
            fq[i] = 0.5 * (momentum_flux(h[i-1], q[i-1]) + momentum_flux(h[i], q[i])
                           - c * (q[i] - q[i-1]));
        }
        for (int i = 1; i < cells - 1; i++) {
            h[i] -= dt * (fh[i+1] - fh[i]) / dx;
            q[i] -= dt * (fq[i+1] - fq[i]) / dx;
        }
    }
}
