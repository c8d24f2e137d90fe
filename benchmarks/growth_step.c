static void step_NUMBER(int n, const double *a, double *b)
{
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < n; i++) {
            b[i * n + j] += a[i * n + j] / (NUMBER + 1);
        }
    }
}

