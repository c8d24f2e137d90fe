/* A hot spot with little data, so that its codelet stays small. */
#include <stdio.h>
#include <stdlib.h>

void multiply(int n, const float *a, const float *b, float *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i * n + j] = 0;
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
}

int main(void)
{
    int n = 64;
    float *a = malloc(n * n * sizeof *a), *b = malloc(n * n * sizeof *b);
    float *c = malloc(n * n * sizeof *c), sum = 0;
    for (int i = 0; i < n * n; i++)
        a[i] = b[i] = i % 23 / 23.0f;
    for (int round = 0; round < 800; round++) {
        a[round % n] += 0.5f;
        multiply(n, a, b, c);
        sum += c[round % n];
    }
    printf("%g\n", sum);
    return 0;
}
