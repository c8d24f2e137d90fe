#include <algorithm>
#include <cmath>

// cost(i, j) is the cheapest alignment of a[0..i] with b[0..j]; it is kept for the traceback.
double warp_cost(int n, int m, const double* a, const double* b, double* cost)
{
    cost[0] = std::abs(a[0] - b[0]);
    for (int j = 1; j < m; ++j)
        cost[j] = cost[j - 1] + std::abs(a[0] - b[j]);

    for (int i = 1; i < n; ++i) {
        cost[i * m] = cost[(i - 1) * m] + std::abs(a[i] - b[0]);
        for (int j = 1; j < m; ++j) {
            const double above = std::min(cost[(i - 1) * m + j], cost[(i - 1) * m + j - 1]);
            cost[i * m + j] = std::abs(a[i] - b[j]) + std::min(above, cost[i * m + j - 1]);
        }
    }
    return cost[n * m - 1];
}
