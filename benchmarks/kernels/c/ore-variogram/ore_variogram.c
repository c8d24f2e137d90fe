#include <math.h>

void ore_variogram(int ny, int nx, int lags, float z[ny][nx], double g[lags])
{
    for (int h = 1; h <= lags; h++) {
        double sum = 0;
        long pairs = 0;
        for (int x = 0; x < nx; x++)
            for (int y = 0; y < ny; y++)
                if (y + h < ny) {   // the partner must be on the bench
                    sum += pow(z[y + h][x] - z[y][x], 2);
                    pairs++;
                }
        g[h - 1] = sum / (2.0 * pairs);
    }
}
