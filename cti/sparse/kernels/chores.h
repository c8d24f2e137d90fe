/* All that is done to a matrix besides products: in C on one thread, in CUDA on the device.
   Compiling it takes longer than running it, so the way back to CSR is built only if BACK is set. */
#include "sparse.h"

#ifdef __CUDACC__
#define ROLLED _Pragma("unroll 1")
#define EACH(i, count) \
    ROLLED for (position i = blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += gridDim.x * blockDim.x)
#define STRETCH 8
INLINE void add(double *to, double more) { atomicAdd(to, more); }
INLINE void lift(int *to, int floor) { if (floor > *to) atomicMax(to, floor); }
INLINE void mark(unsigned *to, unsigned bits) { if (bits & ~*to) atomicOr(to, bits); }
INLINE void mix(unsigned long long *to, unsigned long long bits) { atomicAdd(to, bits); }
#else
#define ROLLED
#define EACH(i, count) for (position i = 0; i < (count); i++)
#define STRETCH (1 << 30)
INLINE void add(double *to, double more) { *to += more; }
INLINE void lift(int *to, int floor) { *to = most(*to, floor); }
INLINE void mark(unsigned *to, unsigned bits) { *to |= bits; }
INLINE void mix(unsigned long long *to, unsigned long long bits) { *to += bits; }
#endif

#include "layouts.h"
#include "surveying.h"
#include "checking.h"

enum chore { SURVEY_ROWS, SURVEY_ENTRIES, PAD, PACK, COUNT, UNPACK, DRAW, EXPECT, COMPARE };

struct order {
    position chore;
    struct matrix matrix;
    struct stored stored;
    struct findings findings;
    struct exam exam;
};

#ifdef __CUDACC__
extern "C" __global__ void chore(struct order order)
#else
static void chore(struct order order)
#endif
{
    switch (order.chore) {
#if BACK
    case COUNT: count_entries(order.stored, order.matrix); break;
    case UNPACK: unpack(order.stored, order.matrix); break;
#else
    case SURVEY_ROWS: survey_rows(order.matrix, order.findings); break;
    case SURVEY_ENTRIES: survey_entries(order.matrix, order.findings); break;
    case PAD: pad(order.stored); break;
    case PACK: pack(order.matrix, order.stored); break;
    case DRAW: draw(order.matrix, order.exam); break;
    case EXPECT: expect(order.matrix, order.exam); break;
    case COMPARE: compare(order.matrix, order.exam); break;
#endif
    }
}

#ifndef __CUDACC__
void cti_call(void **argument) { chore(*(struct order *)argument[0]); }
#endif
