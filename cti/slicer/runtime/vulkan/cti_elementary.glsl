// <cmath> for GLSL, which has no elementary functions of doubles, and rough ones of floats.

#define FUNCTION
#define R(x) REAL(x)
#define CTI_NAN uintBitsToFloat(0x7FC00000u)
#define CTI_INFINITY uintBitsToFloat(0x7F800000u)

// Each is split so that a whole multiple of its first part is exact.
#define CTI_LN2_HIGH 0.6931471803691238lf
#define CTI_LN2_LOW 1.9082149292705877e-10lf

bool cti_signbit(float x) { return floatBitsToInt(x) < 0; }
bool cti_signbit(double x) { return doubleBitsToInt64(x) < 0; }
bool cti_isinf(float x) { return isinf(x); }
bool cti_isinf(double x) { return isinf(x); }
float cti_exp(float x) { return exp(x); }
float cti_log(float x) { return log(x); }
float cti_positive_pow(float x, float y) { return x < 0 ? CTI_NAN : pow(x, y); }

double cti_power_of_two(int n) { return int64BitsToDouble(int64_t(n + 1023) << 52); }
float cti_ldexp(float x, int n) { return ldexp(x, n); }

double cti_ldexp(double x, int n)
{
    const int bounded = clamp(n, -2044, 2046);
    return x * cti_power_of_two(bounded / 2) * cti_power_of_two(bounded - bounded / 2);
}

double cti_exp(double x)
{
    const double bounded = clamp(x, -750.0lf, 710.0lf), twos = roundEven(bounded * 1.4426950408889634lf);
    precise double rest = (bounded - twos * CTI_LN2_HIGH) - twos * CTI_LN2_LOW;
    double sum = 1;
    [[unroll]] for (int k = 13; k > 0; --k)
        sum = 1 + sum * rest * (1.0lf / k);
    return isnan(x) ? x : cti_ldexp(sum, int(twos));
}

// The logarithm of x / 2^twos, which is between the square roots of 1/2 and 2.
double cti_log_of_fraction(double x, out double twos)
{
    twos = 0;
    if (!(x > 0) || isinf(x))
        return x == 0 ? -CTI_INFINITY : x < 0 ? CTI_NAN : x;
    const int lift = x < 1e-300lf ? 64 : 0;
    const int exponent = int(doubleBitsToInt64(x * cti_power_of_two(lift) * 0.7071067811865476lf) >> 52) - 1022 - lift;
    const double fraction = cti_ldexp(x, -exponent), ratio = (fraction - 1) / (fraction + 1);
    double sum = 0;
    [[unroll]] for (int k = 21; k > 0; k -= 2)
        sum = 1.0lf / k + sum * ratio * ratio;
    twos = exponent;
    return 2 * ratio * sum;
}

double cti_log(double x)
{
    double twos;
    const double rest = cti_log_of_fraction(x, twos);
    return twos * CTI_LN2_HIGH + (twos * CTI_LN2_LOW + rest);
}

double cti_log2(double x)
{
    double twos;
    const double rest = cti_log_of_fraction(x, twos);
    return twos + rest * 1.4426950408889634lf;
}

double cti_exp2(double x)
{
    const double twos = roundEven(clamp(x, -2000.0lf, 2000.0lf));
    return cti_ldexp(cti_exp((x - twos) * 0.6931471805599453lf), int(twos));
}

double cti_positive_pow(double x, double y) { return cti_exp2(y * cti_log2(x)); }

// x less a whole number of quarter turns.
double cti_reduced(double x, out int quarters)
{
    const double whole = roundEven(x * 0.6366197723675814lf);
    quarters = int(int64_t(whole) & 3);
    precise double rest = x - whole * 1.5707963267341256lf - whole * 6.077100506303966e-11lf -
                          whole * 2.0222662487959506e-21lf;
    return rest;
}

float cti_reduced(float x, out int quarters)
{
    const float whole = roundEven(x * 0.63661977);
    quarters = int(whole) & 3;
    precise float rest = x - whole * 1.5703125 - whole * 4.8351288e-4 - whole * 3.1385571e-7 -
                         whole * 6.0771006e-11;
    return rest;
}

// A GPU's own sine has an absolute error, which grows with the angle.
#define CTI_TRIGONOMETRY(T, TERMS, QUARTER_TURN) \
    T cti_sine(T x, int more_quarters) \
    { \
        int quarters; \
        const T rest = cti_reduced(x, quarters); \
        quarters += more_quarters; \
        const bool is_cosine = (quarters & 1) != 0; \
        T sum = 1; \
        [[unroll]] for (int k = 2 * TERMS; k > 0; k -= 2) \
            sum = 1 - sum * rest * rest * (is_cosine ? T(1) / (k * (k - 1)) : T(1) / (k * (k + 1))); \
        return (is_cosine ? sum : sum * rest) * ((quarters & 2) != 0 ? -1 : 1); \
    } \
    T cti_sin(T x) { return cti_sine(x, 0); } \
    T cti_cos(T x) { return cti_sine(x, 1); } \
    T cti_tan(T x) { return cti_sin(x) / cti_cos(x); } \
    T cti_atan2(T y, T x) \
    { \
        const T large = max(abs(x), abs(y)), ratio = large == 0 ? 0 : min(abs(x), abs(y)) / large; \
        const bool is_wide = ratio > T(0.41421356); \
        const T rest = is_wide ? (ratio - 1) / (ratio + 1) : ratio; \
        T angle = 0; \
        [[unroll]] for (int k = 5 * TERMS - 6; k > 0; k -= 2) \
            angle = T(1) / k - angle * rest * rest; \
        angle = angle * rest + (is_wide ? QUARTER_TURN / 2 : 0); \
        angle = abs(y) > abs(x) ? QUARTER_TURN - angle : angle; \
        angle = cti_signbit(x) ? 2 * QUARTER_TURN - angle : angle; \
        return isnan(x) || isnan(y) ? x + y : cti_signbit(y) ? -angle : angle; \
    } \
    T cti_atan(T x) { return cti_atan2(x, T(1)); } \
    T cti_asin(T x) { return cti_atan2(x, sqrt((1 - x) * (1 + x))); } \
    T cti_acos(T x) { return cti_atan2(sqrt((1 - x) * (1 + x)), x); }

CTI_TRIGONOMETRY(float, 5, 1.57079633)
CTI_TRIGONOMETRY(double, 9, 1.5707963267948966lf)

#define REAL float
#define CTI_PI 3.14159265
#include "cti_real.inc"
#define REAL double
#define CTI_PI 3.141592653589793lf
#include "cti_real.inc"
#undef R
