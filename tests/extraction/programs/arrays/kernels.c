#include "kernels.h"

#include <stdio.h>

/* Adds up each column. */
void column_sums(int n, const double *image, double *sums)
{
    for (int x = 0; x < n; x++) {
        sums[x] = 0;
        for (int y = 0; y < n; y++)
            sums[x] += image[y * n + x];
    }
}

/* The sum of squares. */
double energy(long count, const double *values)
{
    double sum = 0;
    for (long i = 0; i < count; i++)
        sum += values[i] * values[i];
    return sum;
}

/* Tells the person. */
void report(double total)
{
    printf("total %.6e\n", total);
}
