#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"

int main(int count, char **words)
{
    int n = 400, rounds = count > 1 ? atoi(words[1]) : 1500;
    double *image = malloc(n * n * sizeof *image), *sums = malloc(n * sizeof *sums), total = 0;
    char *never_used = calloc(200000000, 1);
    for (int i = 0; i < n * n; i++)
        image[i] = i % 17;
    for (int round = 0; round < rounds; round++) {
        image[round % n] += 1;
        column_sums(n, image, sums);
        total += sums[round % n] + energy(n * n, image);
    }
    report(total + never_used[count]);
    return 0;
}
