#include <math.h>

void kernel(int n, const double *p, double *f)
{
    for (int i = 0; i < n; i++) {
        double fx = 0, fy = 0, fz = 0;
        for (int j = 0; j < n; j++) {
            double x = p[3 * j] - p[3 * i], y = p[3 * j + 1] - p[3 * i + 1];
            double z = p[3 * j + 2] - p[3 * i + 2], d = x * x + y * y + z * z + 0.01;
            double w = 1 / (d * sqrt(d));
            fx += w * x, fy += w * y, fz += w * z;
        }
        f[3 * i] = fx, f[3 * i + 1] = fy, f[3 * i + 2] = fz;
    }
}
