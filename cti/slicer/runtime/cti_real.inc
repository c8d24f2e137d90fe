// The functions of <cmath> that neither GLSL nor ISPC has, in the syntax that both accept.
// The includer defines FUNCTION, the type REAL, and R(x), which converts to that type.

FUNCTION REAL cti_square(REAL x) { return x * x; }
FUNCTION bool cti_isfinite(REAL x) { return !isnan(x) && !cti_isinf(x); }
FUNCTION REAL cti_finite_or_zero(REAL x) { return cti_isfinite(x) ? x : R(0); }
FUNCTION REAL cti_copysign(REAL x, REAL y) { return cti_signbit(y) ? -abs(x) : abs(x); }
FUNCTION REAL cti_fdim(REAL x, REAL y) { return max(x - y, R(0)); }
FUNCTION REAL cti_log10(REAL x) { return cti_log(x) / cti_log(R(10)); }

// Halves go away from zero.
FUNCTION REAL cti_round(REAL x)
{
    REAL whole = floor(abs(x));
    return cti_copysign(abs(x) - whole >= R(1) / R(2) ? whole + R(1) : whole, x);
}

// Halves go to the even neighbour.
FUNCTION REAL cti_rint(REAL x)
{
    bool is_half = abs(x - floor(x)) == R(1) / R(2);
    return is_half ? R(2) * cti_round(x / R(2)) : cti_round(x);
}

// Exact, as in C: each step takes off a multiple of the divisor by a power of two.
FUNCTION REAL cti_fmod(REAL x, REAL y)
{
    REAL rest = abs(x), part = abs(y);
    if (!(part > R(0)) || !cti_isfinite(x))
        return R(CTI_NAN);
    while (part * R(2) <= rest)
        part *= R(2);
    for (; part >= abs(y) && rest >= abs(y); part /= R(2))
        rest -= rest >= part ? part : R(0);
    return cti_copysign(rest, x);
}

FUNCTION REAL cti_pow(REAL x, REAL y)
{
    bool is_whole = y == floor(y);
    if (is_whole && abs(y) <= R(32)) {
        REAL result = R(1), factor = x;
        for (REAL bits = abs(y); bits > R(0); bits = floor(bits / R(2))) {
            result *= floor(bits / R(2)) * R(2) == bits ? R(1) : factor;
            factor *= factor;
        }
        return y < R(0) ? R(1) / result : result;
    }
    if (x == R(0))
        return y > R(0) ? R(0) : R(1) / x;
    REAL size = cti_positive_pow(is_whole ? abs(x) : x, y);
    return x < R(0) && is_whole && floor(y / R(2)) * R(2) != y ? -size : size;
}

FUNCTION REAL cti_cbrt(REAL x)
{
    if (x == R(0) || !cti_isfinite(x))
        return x;
    REAL guess = cti_copysign(cti_exp(cti_log(abs(x)) / R(3)), x);
    return guess - (guess - x / (guess * guess)) / R(3);
}

FUNCTION REAL cti_hypot(REAL x, REAL y)
{
    REAL large = max(abs(x), abs(y)), small = min(abs(x), abs(y));
    return small == R(0) ? large : large * sqrt(R(1) + cti_square(small / large));
}

// Near zero a series keeps the digits that a subtraction would lose.
FUNCTION REAL cti_expm1(REAL x)
{
    if (abs(x) > R(1) / R(2))
        return cti_exp(x) - R(1);
    REAL sum = R(1);
    for (int k = 15; k > 1; --k)
        sum = R(1) + sum * x / R(k);
    return sum * x;
}

FUNCTION REAL cti_log1p(REAL x)
{
    if (abs(x) > R(1) / R(4))
        return cti_log(R(1) + x);
    REAL ratio = x / (R(2) + x), sum = R(0);
    for (int k = 19; k > 0; k -= 2)
        sum = R(1) / R(k) + sum * ratio * ratio;
    return R(2) * ratio * sum;
}

FUNCTION REAL cti_cosh(REAL x) { return (cti_exp(x) + cti_exp(-x)) / R(2); }
FUNCTION REAL cti_sinh(REAL x) { return (cti_expm1(x) - cti_expm1(-x)) / R(2); }
FUNCTION REAL cti_acosh(REAL x) { return cti_log(x + sqrt(x - R(1)) * sqrt(x + R(1))); }
FUNCTION REAL cti_atanh(REAL x) { return (cti_log1p(x) - cti_log1p(-x)) / R(2); }

FUNCTION REAL cti_asinh(REAL x)
{
    return cti_copysign(cti_log1p(abs(x) + abs(x) * (abs(x) / (R(1) + cti_hypot(x, R(1))))), x);
}

FUNCTION REAL cti_tanh(REAL x)
{
    REAL less_one = cti_expm1(R(-2) * abs(x));
    return cti_copysign(less_one / (less_one + R(2)), x);
}

// erf's series, which serves below 2, and erfc's continued fraction, which serves from there on.
FUNCTION REAL cti_error_function(REAL x, bool wants_rest)
{
    REAL size = min(abs(x), R(30));
    REAL sum = size < R(2) ? R(1) : size;
    REAL scale = cti_exp(-size * size) / sqrt(CTI_PI);
    for (int k = 60; k > 0; --k)
        sum = size < R(2) ? R(1) + sum * R(2) * size * size / R(2 * k + 1) : size + R(k) / R(2) / sum;
    REAL near = R(2) * size * scale * sum, far = scale / sum;
    if (!wants_rest)
        return cti_copysign(size < R(2) ? near : R(1) - far, x);
    REAL rest = size < R(2) ? R(1) - near : far;
    return x < R(0) ? R(2) - rest : rest;
}

FUNCTION REAL cti_erf(REAL x) { return cti_error_function(x, false); }
FUNCTION REAL cti_erfc(REAL x) { return cti_error_function(x, true); }

#undef REAL
#undef CTI_PI
