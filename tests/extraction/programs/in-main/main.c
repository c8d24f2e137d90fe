/* All of its work is in main. It reads its size from standard input, and writes a file. */
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 301

struct settings {
    double gain;
    int steps;
};

int main(void)
{
    int n, i, j, k, step;
    double trace = 0;
    struct settings settings = {0.5, 12};
    static double a[WIDTH][WIDTH], b[WIDTH][WIDTH];
    if (scanf("%d", &n) != 1 || n > WIDTH)
        return 3;
    double product[n][n];
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            a[y][x] = b[x][y] = (x * 7 + y) % 13;

    FILE *log = fopen("trace.txt", "w");
    for (step = 0; step < settings.steps; step++) {
        a[step][0] += 1;
        for (i = 0; i < n; i++)
            for (j = 0; j < n; j++) {
                product[i][j] = 0;
                for (k = 0; k < n; k++)
                    product[i][j] += settings.gain * a[i][k] * b[k][j];
            }
        for (i = 0; i < n; i++)
            trace += product[i][i];
        fprintf(log, "%d %.10g\n", step, trace);
    }
    fclose(log);
    printf("trace %.10g\n", trace);
    return 0;
}
