static double mean(const double *p, int len)
{
    const double *end = p + len;
    double s = 0.0;
    while (p < end)
        s += *p++;
    return s / len;
}

void clock_stability(int n, int m, const double *y, double *avar)
{
    int tau;
    for (tau = 1; tau <= m; tau++) {
        const double *p;
        double s = 0.0;
        for (p = y; p + 2 * tau <= y + n; p++) {
            double d = mean(p + tau, tau) - mean(p, tau);
            s += d * d;
        }
        *avar++ = s / (2 * (n - 2 * tau + 1));
    }
}
