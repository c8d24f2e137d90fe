#include <float.h>

static inline double distance2(const double *a, const double *b, int dims)
{
    double sum = 0;
    for (int d = 0; d < dims; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

static double assign_clusters(int samples, int clusters, int dims, const double *data,
                              const double *centroid, int *label)
{
    double inertia = 0;

    for (int s = 0; s < samples; s++) {
        double best = DBL_MAX;
        int winner = 0;
        for (int c = 0; c < clusters; c++) {
            double d2 = distance2(&data[s * dims], &centroid[c * dims], dims);
            if (d2 < best) {
                best = d2;
                winner = c;
            }
        }
        label[s] = winner;
        inertia += best;
    }
    return inertia;
}
