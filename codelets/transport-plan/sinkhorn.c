#include <stddef.h>

typedef float real;

static void match_supply(size_t m, size_t n, const real *K, const real *supply, const real *v,
                         real *u)
{
    for (size_t i = 0; i < m; ++i) {
        real shipped = 0;
        for (size_t j = 0; j < n; ++j)
            shipped += K[i * n + j] * v[j];
        u[i] = supply[i] / shipped;
    }
}

static void match_demand(size_t m, size_t n, const real *K, const real *demand, const real *u,
                         real *v)
{
    for (size_t j = 0; j < n; ++j) {
        real received = 0;
        for (size_t i = 0; i < m; ++i)
            received += K[i * n + j] * u[i];
        v[j] = demand[j] / received;
    }
}

/* The plan itself is u[i] * affinity[i][j] * v[j]. */
void sinkhorn(size_t sources, size_t sinks, int rounds, const real *affinity, const real *supply,
              const real *demand, real *u, real *v)
{
    for (size_t j = 0; j < sinks; ++j)
        v[j] = 1;
    for (int r = 0; r < rounds; ++r) {
        match_supply(sources, sinks, affinity, supply, v, u);
        match_demand(sources, sinks, affinity, demand, u, v);
    }
}
