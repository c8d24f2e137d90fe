void kernel(int n, int degree, const double *c, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        double p = 0;
        for (int k = 0; k < degree; k++)
            p = p * x[i] + c[k];
        y[i] = p;
    }
}
