/* sigma is the factor's diagonal; l holds what lies below it, and receives the whole inverse. */
void invert_factor(int n, double *l, int ld, const double *sigma)
{
    for (int i = 0; i < n; i++)
        l[i * ld + i] = 1.0 / sigma[i];

    for (int j = n - 2; j >= 0; j--) {
        /* from the bottom up, so that the entries above are still the factor's */
        for (int i = n - 1; i > j; i--) {
            double s = 0.0;
            for (int k = j + 1; k <= i; k++)
                s += l[i * ld + k] * l[k * ld + j];
            l[i * ld + j] = -s * l[j * ld + j];
        }
    }
}
