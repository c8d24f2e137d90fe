#include <math.h>
#include <stdio.h>

#include <cuda_runtime.h>

#ifndef NTHREADS
#define NTHREADS 64 /* a power of two */
#endif
#ifndef ATOM_UNROLL
#define ATOM_UNROLL 1
#endif

constexpr int atom_unroll = ATOM_UNROLL;

extern "C" __global__ void structure_factor(int atoms, const double *q, const double *position,
                                            double *intensity)
{
    __shared__ double re[NTHREADS], im[NTHREADS];
    const int t = threadIdx.x;
    const double *k = q + 3 * blockIdx.x;

    double c = 0.0, s = 0.0;
#pragma unroll atom_unroll
    for (int a = t; a < atoms; a += NTHREADS) {
        const double *r = position + 3 * a;
        double phase = k[0] * r[0] + k[1] * r[1] + k[2] * r[2];
        c += cos(phase);
        s += sin(phase);
    }
    re[t] = c;
    im[t] = s;
    __syncthreads();

    for (int half = NTHREADS / 2; half > 0; half /= 2) {
        if (t < half) {
            re[t] += re[t + half];
            im[t] += im[t + half];
        }
        __syncthreads();
    }
    if (t == 0)
        intensity[blockIdx.x] = (re[0] * re[0] + im[0] * im[0]) / atoms;
}

/* All three arrays are in device memory. Returns 0 on success. */
int compute_structure_factor(int vectors, int atoms, const double *q, const double *position,
                             double *intensity)
{
    structure_factor<<<vectors, NTHREADS>>>(atoms, q, position, intensity);
    cudaError_t status = cudaGetLastError();
    if (status == cudaSuccess)
        status = cudaDeviceSynchronize();
    if (status != cudaSuccess)
        fprintf(stderr, "structure_factor: %s\n", cudaGetErrorString(status));
    return status != cudaSuccess;
}
