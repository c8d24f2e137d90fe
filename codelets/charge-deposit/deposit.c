#include <math.h>

static inline int wrap(int i, int n)
{
    i %= n;
    return i < 0 ? i + n : i;
}

/* Cloud in cell. Positions are in units of the grid spacing. */
void deposit(int np, int nx, int ny, const float *px, const float *py, const float *charge,
             float *rho)
{
    for (int p = 0; p < np; p++) {
        int i = (int)floorf(px[p]), j = (int)floorf(py[p]);
        float fx = px[p] - i, fy = py[p] - j;
        int i0 = wrap(i, nx), i1 = wrap(i + 1, nx);
        int j0 = wrap(j, ny), j1 = wrap(j + 1, ny);

        rho[j0 * nx + i0] += charge[p] * (1 - fx) * (1 - fy);
        rho[j0 * nx + i1] += charge[p] * fx * (1 - fy);
        rho[j1 * nx + i0] += charge[p] * (1 - fx) * fy;
        rho[j1 * nx + i1] += charge[p] * fx * fy;
    }
}
