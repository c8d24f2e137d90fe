#define X(t, g) x[(t) * ld + (g)]
#define Y(t, g) y[(t) * ld + (g)]
#define C(a, b) c[(a) * ld + (b)]

void gauge_crosstalk(int nt, int ng, int ld, double *x, double *c, double *drift, double *y)
{
    int g, h, t;

    for (g = 0; g < ng; ++g) {
        for (t = 0; t < nt; ++t)
            Y(t, g) = X(t, g) + drift[g] * t / nt;
        for (h = 0; h < ng; ++h)
            for (t = 0; t < nt; ++t)
                Y(t, g) += 0.01 * C(h, g) * X(t, h);
    }
}
