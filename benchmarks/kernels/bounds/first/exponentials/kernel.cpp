#include <cmath>

void kernel(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++)
        y[i] = std::exp(-x[i]) * std::sin(3 * x[i]);
}
