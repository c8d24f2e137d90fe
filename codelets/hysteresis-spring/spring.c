#include <math.h>

/* A Bouc-Wen damper: z is the force as a share of the yield force; it remembers the path. */
void restoring_force(long n, double stiffness, double yield, const double *move, double *force)
{
    const double gain = stiffness / yield;
    double z = 0.0;

    for (long t = 0; t < n; t++) {
        double d = gain * move[t];
        z += d - 0.5 * z * (fabs(d) * fabs(z) + d * z);
        force[t] = yield * z;
    }
}
