void kernel(int n, int rounds, int lag, double *a)
{
    for (int r = 0; r < rounds; r++)
        for (int i = lag; i < n; i++)
            a[i] = 0.5 * a[i - lag] + 0.25;
}
