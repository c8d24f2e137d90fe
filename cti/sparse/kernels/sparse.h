/* What all the kernels share, in C and in CUDA. REAL is float or double. */
#ifndef SPARSE_H
#define SPARSE_H

#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__
#else
#define INLINE static inline __attribute__((always_inline))
#endif

typedef REAL real;
typedef long long position;
enum format { dia, ell, ellr, sell, csr, merge };

#if INDEX_BITS == 8
typedef unsigned char narrow;
#elif INDEX_BITS == 16
typedef unsigned short narrow;
#else
typedef unsigned narrow;
#endif

/* Padding is a negative zero, and a stored zero is always positive. So the values themselves tell
   which elements of x to leave out, and an infinity there reaches only the rows that refer to it. */
#define PADDING ((real)-0.0)

INLINE int is_padding(real value)
{
    union { real value; unsigned narrow; unsigned long long wide; } bits = {value};
    return sizeof value == 4 ? bits.narrow == 1u << 31 : bits.wide == 1ull << 63;
}

INLINE position least(position a, position b) { return a < b ? a : b; }
INLINE position most(position a, position b) { return a > b ? a : b; }

#endif
