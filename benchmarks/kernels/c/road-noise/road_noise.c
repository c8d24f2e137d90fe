#include <math.h>
typedef double real;

static inline real to_power(real db) { return pow(10.0, db / 10.0); }
static inline real distance(const real *a, const real *b)
{
    real dx = a[0] - b[0], dy = a[1] - b[1], dz = a[2] - b[2];
    return sqrt(dx * dx + dy * dy + dz * dz + 1.0);
}

void road_noise(int nr, int ns, const real *rec, const real *src, const real *db, real *level)
{
    for (int r = 0; r < nr; r++) {
        real total = 0;
        for (int s = 0; s < ns; s++) {
            real d = distance(&rec[3 * r], &src[3 * s]);
            total += to_power(db[s]) / (4 * M_PI * d * d);
        }
        level[r] = 10 * log10(total);
    }
}
