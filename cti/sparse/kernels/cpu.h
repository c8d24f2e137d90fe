/* What the CPU's kernels share. */
#include "sparse.h"
#include "threads.h"

#define LINE 64
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED(count) PRAGMA(GCC unroll count)

/* Pieces of about this many entries go to whichever thread is free. */
#define PIECE 32768

/* PREFETCH bytes further on. As a STREAM, the matrix leaves the outer caches to x. */
INLINE void prefetch(const void *from, int bytes)
{
    for (int at = 0; PREFETCH && at < bytes; at += LINE)
        __builtin_prefetch((const char *)from + at + PREFETCH, 0, STREAM ? 0 : 3);
}

/* Entries `first` to `end` of a CSR row, in UNROLL sums that do not wait for each other. */
INLINE real row_sum(const real *x, const real *values, const narrow *indices, position first,
                    position end)
{
    real sums[UNROLL] = {0}, sum = 0;
    position k = (unsigned)first / RUN;
    prefetch(values + first, 1), prefetch(indices + k, 1);
    for (end = (unsigned)end / RUN; k + UNROLL <= end; k += UNROLL)
        for (int u = 0; u < UNROLL; u++)
            for (int n = 0; n < RUN; n++)
                sums[u] += values[(k + u) * RUN + n] * x[(position)indices[k + u] + n];
    for (; UNROLL > 1 && k < end; k++)
        for (int n = 0; n < RUN; n++)
            sums[0] += values[k * RUN + n] * x[(position)indices[k] + n];
    for (int u = 0; u < UNROLL; u++)
        sum = u ? sum + sums[u] : sums[0];
    return sum;
}

#define SCALAR(type, place) (*(const type *)argument[place])
