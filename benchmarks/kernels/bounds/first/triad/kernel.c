void kernel(int n, double *a, const double *b, const double *c)
{
    for (int i = 0; i < n; i++)
        a[i] = b[i] + 3.0 * c[i];
}
