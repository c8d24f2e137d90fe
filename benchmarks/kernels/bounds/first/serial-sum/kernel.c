float kernel(int n, int rounds, const float *x)
{
    float sum = 0;
    for (int r = 0; r < rounds; r++)
        for (int i = 0; i < n; i++)
            sum += x[i];
    return sum;
}
