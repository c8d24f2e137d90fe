void scale(long n, const double *x, double *y)
{
    for (long i = 0; i < n; i++)
        y[i] = 2 * x[i];
}
