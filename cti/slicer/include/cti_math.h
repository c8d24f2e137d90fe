// Short vectors and a 4x4 matrix, for classes that `cti slice` translates. It is plain C++11.
#ifndef CTI_MATH_H
#define CTI_MATH_H

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace cti {

typedef unsigned int uint;
using std::abs;
using std::ceil;
using std::floor;
using std::max;
using std::min;
using std::sqrt;

#define CTI_EACH2(F, X) F(x, X), F(y, X)
#define CTI_EACH3(F, X) CTI_EACH2(F, X), F(z, X)
#define CTI_EACH4(F, X) CTI_EACH3(F, X), F(w, X)
#define CTI_NAME(k, T) T k
#define CTI_SET(k, VALUE) k(VALUE)
#define CTI_OWN(k, UNUSED) k(k)
#define CTI_FROM(k, T) k(T(other.k))
#define CTI_UNARY(k, F) F(a.k)
#define CTI_BINARY(k, F) F(a.k, b.k)
#define CTI_BOTH(k, OP) a.k OP b.k

#define CTI_OPERATOR(V, T, EACH, OP, UPDATE) \
    inline V operator OP(V a, V b) { return V(EACH(CTI_BOTH, OP)); } \
    inline V operator OP(V a, T b) { return a OP V(b); } \
    inline V operator OP(T a, V b) { return V(a) OP b; } \
    inline V& operator UPDATE(V& a, V b) { return a = a OP b; } \
    inline V& operator UPDATE(V& a, T b) { return a = a OP b; }

#define CTI_VECTOR(V, T, EACH, LANE) \
    struct V { \
        T EACH(CTI_NAME, ); \
        V() : EACH(CTI_SET, 0) {} \
        V(EACH(CTI_NAME, T)) : EACH(CTI_OWN, ) {} \
        explicit V(T all) : EACH(CTI_SET, all) {} \
        template <class Other, class = decltype(Other::y)> \
        explicit V(Other other) : EACH(CTI_FROM, T) {} \
        T& operator[](int k) { return LANE; } \
        T operator[](int k) const { return LANE; } \
    }; \
    CTI_OPERATOR(V, T, EACH, +, +=) \
    CTI_OPERATOR(V, T, EACH, -, -=) \
    CTI_OPERATOR(V, T, EACH, *, *=) \
    CTI_OPERATOR(V, T, EACH, /, /=) \
    inline V make_##V(EACH(CTI_NAME, T)) { return V(EACH(CTI_NAME, )); } \
    inline V min(V a, V b) { return V(EACH(CTI_BINARY, min)); } \
    inline V max(V a, V b) { return V(EACH(CTI_BINARY, max)); } \
    inline V clamp(V a, V low, V high) { return min(max(a, low), high); } \
    inline V clamp(V a, T low, T high) { return clamp(a, V(low), V(high)); }

#define CTI_SIGNED(V, EACH) \
    inline V operator-(V a) { return V(EACH(CTI_UNARY, -)); } \
    inline V abs(V a) { return V(EACH(CTI_UNARY, abs)); }

#define CTI_REAL(V, T, EACH) \
    CTI_SIGNED(V, EACH) \
    inline V floor(V a) { return V(EACH(CTI_UNARY, floor)); } \
    inline V ceil(V a) { return V(EACH(CTI_UNARY, ceil)); } \
    inline V sqrt(V a) { return V(EACH(CTI_UNARY, sqrt)); } \
    inline V fract(V a) { return a - floor(a); } \
    inline V lerp(V a, V b, T t) { return a + t * (b - a); } \
    inline V mix(V a, V b, T t) { return lerp(a, b, t); } \
    inline T length(V a) { return sqrt(dot(a, a)); } \
    inline T distance(V a, V b) { return length(a - b); } \
    inline V normalize(V a) { return a * (1 / length(a)); } \
    inline V reflect(V ray, V normal) { return ray - 2 * dot(ray, normal) * normal; }

#define CTI_FAMILY(T) \
    inline T clamp(T a, T low, T high) { return min(max(a, low), high); } \
    CTI_VECTOR(T##2, T, CTI_EACH2, k == 0 ? x : y) \
    CTI_VECTOR(T##3, T, CTI_EACH3, k == 0 ? x : k == 1 ? y : z) \
    CTI_VECTOR(T##4, T, CTI_EACH4, k == 0 ? x : k == 1 ? y : k == 2 ? z : w) \
    inline T dot(T##2 a, T##2 b) { return a.x * b.x + a.y * b.y; } \
    inline T dot(T##3 a, T##3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; } \
    inline T dot(T##4 a, T##4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; } \
    inline T##3 to_##T##3(T##4 a) { return T##3(a.x, a.y, a.z); } \
    inline T##4 to_##T##4(T##3 a, T w) { return T##4(a.x, a.y, a.z, w); }

#define CTI_REAL_FAMILY(T) \
    CTI_FAMILY(T) \
    CTI_REAL(T##2, T, CTI_EACH2) \
    CTI_REAL(T##3, T, CTI_EACH3) \
    CTI_REAL(T##4, T, CTI_EACH4) \
    inline T fract(T a) { return a - floor(a); } \
    inline T lerp(T a, T b, T t) { return a + t * (b - a); } \
    inline T mix(T a, T b, T t) { return lerp(a, b, t); } \
    inline T smoothstep(T low, T high, T a) \
    { \
        const T t = clamp((a - low) / (high - low), T(0), T(1)); \
        return t * t * (3 - 2 * t); \
    } \
    inline T##3 cross(T##3 a, T##3 b) \
    { \
        return T##3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x); \
    }

CTI_REAL_FAMILY(float)
CTI_REAL_FAMILY(double)
CTI_FAMILY(uint)
CTI_FAMILY(int)
CTI_SIGNED(int2, CTI_EACH2)
CTI_SIGNED(int3, CTI_EACH3)
CTI_SIGNED(int4, CTI_EACH4)

inline int as_int(float a) { int bits; std::memcpy(&bits, &a, 4); return bits; }
inline uint as_uint(float a) { return uint(as_int(a)); }
inline float as_float(uint bits) { float a; std::memcpy(&a, &bits, 4); return a; }

// It starts as the identity, and `m(row, column)` is an entry.
struct float4x4 {
    float4 columns[4];

    float4x4() : columns{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}} {}
    float4x4(float4 a, float4 b, float4 c, float4 d) : columns{a, b, c, d} {}
    float& operator()(int row, int column) { return columns[column][row]; }
    float operator()(int row, int column) const { return columns[column][row]; }
};

inline float4 operator*(const float4x4& m, float4 v)
{
    return m.columns[0] * v.x + m.columns[1] * v.y + m.columns[2] * v.z + m.columns[3] * v.w;
}

inline float4x4 operator*(const float4x4& a, const float4x4& b)
{
    return float4x4(a * b.columns[0], a * b.columns[1], a * b.columns[2], a * b.columns[3]);
}

inline float4x4 transpose(const float4x4& m)
{
    float4x4 result;
    for (int k = 0; k < 4; ++k)
        result.columns[k] = float4(m(k, 0), m(k, 1), m(k, 2), m(k, 3));
    return result;
}

}  // namespace cti

#endif
