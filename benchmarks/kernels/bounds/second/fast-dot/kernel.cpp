#include <numeric>

float kernel(int n, const float *x, const float *y)
{
    return std::inner_product(x, x + n, y, 0.0f);
}
