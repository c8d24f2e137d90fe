#define K(i, j) k[(i) * n + (j)]

/*
 * On entry d is the diagonal and k holds the entries below it; on return they are D and L.
 * The number of negative pivots tells how many modes have buckled.
 */
int factor_stiffness(int n, double *k, double *d, double *column)
{
    int i, j, p;
    int negative = 0;

    for (p = 0; p < n; p++) {
        if (d[p] < 0.0)
            negative++;
        for (i = p + 1; i < n; i++) {
            column[i] = K(i, p);
            K(i, p) = column[i] / d[p];
            d[i] -= K(i, p) * column[i];
        }
        for (j = p + 1; j < n; j++)
            for (i = j + 1; i < n; i++)
                K(i, j) -= K(i, p) * column[j];
    }
    return negative;
}
