/* The simplest kernels that reach a GPU's limits. They are OpenCL and CUDA at once. */
#ifdef __OPENCL_VERSION__
#define KERNEL __kernel void
#define GLOBAL __global
#define GROUP ((unsigned)get_group_id(0))
#define LANE ((unsigned)get_local_id(0))
#else
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define GROUP blockIdx.x
#define LANE threadIdx.x
#endif
#define UNROLLED _Pragma("unroll")

/* The launch goes round and round the first `count` elements, which is a power of two. */
#define EACH(count) \
    const unsigned first = (GROUP * ITEMS * LANES + LANE) & ((count) - 1); \
    UNROLLED for (unsigned k = 0, i = first; k < ITEMS; k++, i += LANES)

KERNEL sweep_read(unsigned count, GLOBAL float4 *data)
{
    float sum = 0;
    EACH(count) {
        float4 v = data[i];
        sum += v.x + v.y + v.z + v.w;
    }
    if (sum < 0)
        data[0].x = sum;
}

KERNEL sweep_copy(unsigned count, GLOBAL float4 *data)
{
    float4 held[ITEMS];
    { EACH(count / 2) held[k] = data[i]; }
    { EACH(count / 2) data[count / 2 + i] = held[k]; }
}

KERNEL sweep_fill(unsigned count, GLOBAL float4 *data)
{
    float4 v;
    v.x = v.y = v.z = v.w = LANE;
    EACH(count) data[i] = v;
}

KERNEL sweep_update(unsigned count, GLOBAL float4 *data)
{
    EACH(count) {
        float4 v = data[i];
        v.x += 1, v.y += 1, v.z += 1, v.w += 1;
        data[i] = v;
    }
}

#define PEAK(name, real) \
    KERNEL name(unsigned steps, GLOBAL float4 *data) \
    { \
        real chain[CHAINS], sum = 0; \
        const real factor = 1 - (real)1 / steps; \
        UNROLLED for (int c = 0; c < CHAINS; c++) chain[c] = LANE + c; \
        for (unsigned step = 0; step < steps; step += 32) { \
            UNROLLED for (int k = 0; k < 32 * CHAINS; k++) \
                chain[k % CHAINS] = fma(chain[k % CHAINS], factor, (real)0.5f); \
        } \
        UNROLLED for (int c = 0; c < CHAINS; c++) sum += chain[c]; \
        if (sum < 0) \
            data[0].x = sum; \
    }

PEAK(peak_float32, float)
#if defined cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if defined cl_khr_fp64 || !defined __OPENCL_VERSION__
PEAK(peak_float64, double)
#endif
