void kernel(int n, const double *x, double *y)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        y[i] += 1.5 * x[i];
}
