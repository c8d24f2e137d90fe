/* What CUDA device code may use without including anything, declared as plain C++. */
#pragma once
#pragma clang system_header

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define __CUDACC__ 1
#define __CUDA_ARCH__ 800
#define __global__ __attribute__((annotate("kernel")))
#define __device__ __attribute__((annotate("device")))
#define __shared__ __attribute__((annotate("shared")))
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

#define CTI_VECTORS(name, T)                                                                   \
    struct name##2 { T x, y; };                                                                \
    struct name##3 { T x, y, z; };                                                             \
    struct name##4 { T x, y, z, w; };                                                          \
    name##2 make_##name##2(T, T);                                                              \
    name##3 make_##name##3(T, T, T);                                                           \
    name##4 make_##name##4(T, T, T, T);
CTI_VECTORS(char, signed char)
CTI_VECTORS(uchar, unsigned char)
CTI_VECTORS(short, short)
CTI_VECTORS(ushort, unsigned short)
CTI_VECTORS(int, int)
CTI_VECTORS(uint, unsigned)
CTI_VECTORS(long, long)
CTI_VECTORS(ulong, unsigned long)
CTI_VECTORS(longlong, long long)
CTI_VECTORS(ulonglong, unsigned long long)
CTI_VECTORS(float, float)
CTI_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1);
};
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
constexpr int warpSize = 32;

struct __half {
    unsigned short bits;
    __half() = default;
    __half(float);
    operator float() const;
};
typedef __half half;
float __half2float(__half);
__half __float2half(float);

typedef int cudaError_t;
typedef struct cti_stream *cudaStream_t;
typedef struct cti_event *cudaEvent_t;

void __syncthreads();
void __syncwarp(unsigned mask = ~0u);
void __threadfence();
void __threadfence_block();
extern "C" int printf(const char *, ...);

template <class A, class B> auto min(A a, B b) -> decltype(a + b);
template <class A, class B> auto max(A a, B b) -> decltype(a + b);
template <class T> T __ldg(const T *);

template <class T> struct cti_same { typedef T type; };
#define CTI_ATOMIC(name) template <class T> T atomic##name(T *, typename cti_same<T>::type);
CTI_ATOMIC(Add) CTI_ATOMIC(Sub) CTI_ATOMIC(Min) CTI_ATOMIC(Max) CTI_ATOMIC(Exch)
CTI_ATOMIC(And) CTI_ATOMIC(Or) CTI_ATOMIC(Xor) CTI_ATOMIC(Inc) CTI_ATOMIC(Dec)
template <class T> T atomicCAS(T *, typename cti_same<T>::type, typename cti_same<T>::type);

template <class T> T __shfl_sync(unsigned, T, int, int = 32);
template <class T> T __shfl_up_sync(unsigned, T, unsigned, int = 32);
template <class T> T __shfl_down_sync(unsigned, T, unsigned, int = 32);
template <class T> T __shfl_xor_sync(unsigned, T, int, int = 32);
unsigned __ballot_sync(unsigned, int), __activemask();
int __all_sync(unsigned, int), __any_sync(unsigned, int);

int __popc(unsigned), __clz(int), __ffs(int), __mul24(int, int), __float_as_int(float);
float __int_as_float(int), __saturatef(float), __fdividef(float, float);
float __fadd_rn(float, float), __fmul_rn(float, float), __fdiv_rn(float, float);
float __fmaf_rn(float, float, float), __fsqrt_rn(float), __frsqrt_rn(float);

/* Newer C libraries declare some of these too, and the two must agree. */
extern "C" {
float rsqrtf(float) noexcept, sinpif(float) noexcept, cospif(float) noexcept;
double rsqrt(double) noexcept, sinpi(double) noexcept, cospi(double) noexcept;
float __expf(float) noexcept, __logf(float) noexcept, __powf(float, float) noexcept;
float __sinf(float) noexcept, __cosf(float) noexcept, __tanf(float) noexcept;
void __sincosf(float, float *, float *) noexcept;
}
