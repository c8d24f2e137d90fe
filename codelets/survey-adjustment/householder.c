#include <math.h>

/* The last column of a holds the misclosures, and is reflected with the others. */
void householder(int m, int n, double a[m][n + 1], double diagonal[n])
{
    for (int k = 0; k < n; k++) {
        double norm = 0.0;
        for (int i = k; i < m; i++)
            norm += pow(a[i][k], 2);
        norm = copysign(sqrt(norm), a[k][k]);
        a[k][k] += norm;
        diagonal[k] = -norm;

        for (int j = k + 1; j <= n; j++) {
            double dot = 0.0;
            for (int i = k; i < m; i++)
                dot += a[i][k] * a[i][j];
            for (int i = k; i < m; i++)
                a[i][j] -= dot * a[i][k] / (norm * a[k][k]);
        }
    }
}
