#include <math.h>

/* Transmissivity of the face between two cells. */
static inline double face(double a, double b)
{
    return 0.5 * (a + b);
}

double relax_head(int rows, int cols, double omega, const double *trans, const double *recharge,
                  double *head)
{
    double worst = 0.0;

    for (int r = 1; r < rows - 1; r++) {
        for (int c = 1; c < cols - 1; c++) {
            int at = r * cols + c;
            double tn = face(trans[at], trans[at - cols]);
            double ts = face(trans[at], trans[at + cols]);
            double tw = face(trans[at], trans[at - 1]);
            double te = face(trans[at], trans[at + 1]);
            double inflow = recharge[at] + tn * head[at - cols] + ts * head[at + cols]
                          + te * head[at + 1] + tw * head[at - 1];
            double correction = omega * (inflow / (tn + ts + tw + te) - head[at]);
            head[at] += correction;
            if (fabs(correction) > worst)
                worst = fabs(correction);
        }
    }
    return worst;
}
