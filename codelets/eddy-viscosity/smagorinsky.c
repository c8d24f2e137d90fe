#include <math.h>

struct flow {
    int nx, ny, nz;
    float h;
    const float *u, *v, *w;
};

#define IX(i, j, k) ((i) + f->nx * ((j) + f->ny * (k)))
#define DX(a) ((f->a[IX(i + 1, j, k)] - f->a[IX(i - 1, j, k)]) / (2 * f->h))
#define DY(a) ((f->a[IX(i, j + 1, k)] - f->a[IX(i, j - 1, k)]) / (2 * f->h))
#define DZ(a) ((f->a[IX(i, j, k + 1)] - f->a[IX(i, j, k - 1)]) / (2 * f->h))

static void smagorinsky(const struct flow *f, float *nu)
{
    for (int i = 1; i < f->nx - 1; i++)
        for (int j = 1; j < f->ny - 1; j++)
            for (int k = 1; k < f->nz - 1; k++) {
                float sxx = DX(u), syy = DY(v), szz = DZ(w);
                float sxy = 0.5 * (DY(u) + DX(v));
                float sxz = 0.5 * (DZ(u) + DX(w));
                float syz = 0.5 * (DZ(v) + DY(w));
                float s2 = sxx * sxx + syy * syy + szz * szz
                         + 2 * (sxy * sxy + sxz * sxz + syz * syz);
                nu[IX(i, j, k)] = pow(0.17 * f->h, 2) * sqrt(2 * s2);
            }
}

/* The cells on the walls are left as they are. */
void eddy_viscosity(int nx, int ny, int nz, float h, const float *u, const float *v,
                    const float *w, float *nu)
{
    struct flow f = {nx, ny, nz, h, u, v, w};
    smagorinsky(&f, nu);
}
