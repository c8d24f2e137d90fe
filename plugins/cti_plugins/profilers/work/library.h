/* The model's number types under NumPy's names, and those of its built-ins that C lacks. */
#include <tgmath.h>

typedef _Bool bool1;
typedef int8_t int8;
typedef int16_t int16;
typedef int32_t int32;
typedef int64_t int64;
typedef uint8_t uint8;
typedef uint16_t uint16;
typedef uint32_t uint32;
typedef uint64_t uint64;
typedef float float32;
typedef double float64;
typedef long double float128;
typedef float _Complex complex64;
typedef double _Complex complex128;
typedef long double _Complex complex256;
#ifdef __FLT16_MAX__
typedef _Float16 float16;
#endif

/* Arguments reach these as variables, so they may be named twice. */
#undef complex
#define complex(re, im) ((re) + (im) * I)
#define real(z) creal(z)
#define imag(z) cimag(z)
#define arg(z) carg(z)
#define norm(z) (creal(z) * creal(z) + cimag(z) * cimag(z))
#define polar(radius, angle) complex((radius) * cos(angle), (radius) * sin(angle))

#define abs(x) _Generic(x, int64: llabs((int64)x), default: fabs(x))
#define min(a, b) ((b) < (a) || (a) != (a) ? (b) : (a))
#define max(a, b) ((b) > (a) || (a) != (a) ? (b) : (a))
#define clamp(x, low, high) min(max(x, low), high)
#define modulo(a, b) \
    ({ __auto_type r = fmod((float128)a, b); r && (r < 0) != (b < 0) ? r + b : r; })
#define sign(x) ((x > 0) - (x < 0))
#define step(edge, x) (x >= edge)
#define mix(a, b, share) (a + (b - a) * share)
#define rsqrt(x) (1 / sqrt(x))
#define sinpi(x) sin(M_PI * x)
#define cospi(x) cos(M_PI * x)

#define BITS(x) ((uint64)x & (UINT64_MAX >> (64 - 8 * sizeof x)))
#define popcount(x) __builtin_popcountll(BITS(x))
#define clz(x) (8 * sizeof x - (x ? 64 - __builtin_clzll(BITS(x)) : 0))
#define ctz(x) (x ? __builtin_ctzll(BITS(x)) : 8 * sizeof x)

/* On `n` lanes of type `T`. Those that give a vector are asked for one lane at a time. */
#define LANE(T, v, l) ((T *)&v)[l]
#define SUM(T, n, term) ({ T sum = 0; for (int k = 0; k < n; k++) sum += term; sum; })
#define GAP(T, a, b) (LANE(T, a, k) - LANE(T, b, k))
#define dot(T, n, a, b) SUM(T, n, LANE(T, a, k) * LANE(T, b, k))
#define length(T, n, a) sqrt(dot(T, n, a, a))
#define distance(T, n, a, b) sqrt(SUM(T, n, GAP(T, a, b) * GAP(T, a, b)))
#define normalize(T, n, a) (LANE(T, a, lane) / length(T, n, a))
#define cross(T, n, a, b) \
    (lane > 2 ? 0 : a[(lane + 1) % 3] * b[(lane + 2) % 3] - a[(lane + 2) % 3] * b[(lane + 1) % 3])

#undef memcpy
#undef memmove
#undef memset
#define memmove(to, from, n) __builtin_memmove(touch(written_bits, to, n), touch(read_bits, from, n), n)
#define memcpy memmove
#define memset(to, byte, n) __builtin_memset(touch(written_bits, to, n), byte, n)
