#include <math.h>

#include "limiter.h"

double minmod(double left, double right)
{
    if (left * right <= 0.0)
        return 0.0;
    return fabs(left) < fabs(right) ? left : right;
}
