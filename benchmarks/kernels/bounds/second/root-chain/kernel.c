#include <math.h>

double kernel(int n, const double *x)
{
    double value = 1;
    for (int i = 0; i < n; i++)
        value = sqrt(value + x[i]) / (1 + value);
    return value;
}
