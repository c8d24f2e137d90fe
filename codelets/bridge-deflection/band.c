/* Row i holds columns i - half to i + half. */
#define A(i, j) band[(i) * (2 * half + 1) + (j) - (i) + half]
#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* support is the stiffness of the spring under each node. load becomes the deflection. */
void solve_band(int n, int half, double *band, double *load, double support)
{
    int i, j, k, last;
    double factor;

    for (i = 0; i < n; i++)
        A(i, i) += support;

    for (k = 0; k < n - 1; k++) {
        last = MIN(k + half, n - 1);
        for (i = k + 1; i <= last; i++) {
            factor = A(i, k) / A(k, k);
            for (j = k + 1; j <= last; j++)
                A(i, j) -= factor * A(k, j);
            load[i] -= factor * load[k];
        }
    }

    for (i = n - 1; i >= 0; i--) {
        for (j = i + 1; j <= MIN(i + half, n - 1); j++)
            load[i] -= A(i, j) * load[j];
        load[i] /= A(i, i);
    }
}
