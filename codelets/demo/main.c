/* Finds the commonest wave height in a record, with ever wider smoothing. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "density.h"

enum { SAMPLES = 6000, POINTS = 1000, WIDTHS = 30 };

int main(void)
{
    static double height[SAMPLES], grid[POINTS], estimate[POINTS];
    for (int s = 0; s < SAMPLES; s++)
        height[s] = 2 + sin(0.11 * s) * cos(0.013 * s) + 0.4 * sin(1.7 * s);
    for (int p = 0; p < POINTS; p++)
        grid[p] = 4.0 * p / POINTS;

    for (int width = 1; width <= WIDTHS; width++) {
        density(SAMPLES, POINTS, 0.01 * width, height, grid, estimate);
        int peak = 0;
        for (int p = 0; p < POINTS; p++)
            peak = estimate[p] > estimate[peak] ? p : peak;
        printf("bandwidth %.2f: peak %.7f at %.3f m\n", 0.01 * width, estimate[peak], grid[peak]);
    }
    printf("took %.2f s\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
