void kernel(int n, int rounds, const double *restrict x, double *restrict y)
{
    for (int r = 0; r < rounds; r++)
        for (int i = 0; i < n; i++) {
            double t = x[i] + 1e-6 * r, p = 0.3;
            for (int k = 0; k < 8; k++)
                p = p * t + 1.0 / (k + 2);
            y[i] += p;
        }
}
