#define Q(from, to) rate[(from) * n + (to)]

/* State reduction (Grassmann, Taksar and Heyman). It never subtracts, so floats are enough. */
void stationary(unsigned n, float *rate, float *pi)
{
    unsigned i, j, k;
    float leaving, total;

    for (k = n - 1; k > 0; k--) {
        leaving = 0;
        for (j = 0; j < k; j++)
            leaving += Q(k, j);
        for (i = 0; i < k; i++)
            Q(i, k) /= leaving;
        for (j = 0; j < k; j++)
            for (i = 0; i < k; i++)
                Q(i, j) += Q(i, k) * Q(k, j);
    }

    total = pi[0] = 1;
    for (k = 1; k < n; k++) {
        pi[k] = 0;
        for (i = 0; i < k; i++)
            pi[k] += pi[i] * Q(i, k);
        total += pi[k];
    }
    for (k = 0; k < n; k++)
        pi[k] /= total;
}
