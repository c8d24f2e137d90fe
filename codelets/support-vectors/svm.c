#include <math.h>

typedef float real;

/* alpha already carries the sign of each support vector's class. */
void decision_values(int samples, int vectors, int features, real gamma, real offset,
                     const real *x, const real *sv, const real *alpha, real *decision)
{
    int i, v, f;

    #pragma omp parallel for private(v, f)
    for (i = 0; i < samples; i++) {
        real sum = offset;
        for (v = 0; v < vectors; v++) {
            real d2 = 0.0;
            for (f = 0; f < features; f++) {
                real d = x[i * features + f] - sv[v * features + f];
                d2 += d * d;
            }
            sum += alpha[v] * exp(-gamma * d2);
        }
        decision[i] = sum;
    }
}
