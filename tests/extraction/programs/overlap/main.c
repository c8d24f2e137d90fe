/* With an argument, it calls its kernel in place. It prints the time, and writes its result. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef SILENT /* Its patched run must still be long enough to sample. */
#define ROUNDS 110
#else
#define ROUNDS 55
#endif

void multiply(int n, const double *a, const double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i * n + j] = 0;
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
}

int main(int count, char **words)
{
    int n = 151;
    double *a = malloc(n * n * sizeof *a), *b = malloc(n * n * sizeof *b);
    double *c = malloc(n * n * sizeof *c), sum = 0;
    for (int i = 0; i < n * n; i++)
        a[i] = b[i] = (i % 23) / (23.0 * n);
    for (int round = 0; round < ROUNDS; round++) {
        a[round] += 0.5;
        multiply(n, a, b, count > 1 ? a : c);
    }
    for (int i = 0; i < n * n; i++)
        sum += count > 1 ? a[i] : c[i];
#ifndef SILENT
    FILE *result = fopen("sum.txt", "w");
    fprintf(result, "%.17g\n", sum);
    fclose(result);
#endif
    printf("%.0f ms\n", 1e3 * clock() / CLOCKS_PER_SEC);
    return sum < 0;
}
