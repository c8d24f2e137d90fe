#include <math.h>

enum { NVAR = 5 }; /* density, three momenta, energy */

/* A central flux with scalar dissipation. What leaves one node enters the other. */
void edge_residual(int nedge, const int *ends, const double *speed, const double *state,
                   double *residual)
{
    for (int e = 0; e < nedge; e++) {
        const int left = ends[2 * e], right = ends[2 * e + 1];
        for (int v = 0; v < NVAR; v++) {
            double ul = state[left * NVAR + v], ur = state[right * NVAR + v];
            double flux = 0.5 * speed[e] * (ul + ur) - 0.5 * fabs(speed[e]) * (ur - ul);
            residual[left * NVAR + v] -= flux;
            residual[right * NVAR + v] += flux;
        }
    }
}
