#pragma once
#include <cstdio>
#include <cstdlib>

#define THREADS 128

inline void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(1);
    }
}

struct Bodies {
    int count;
    float *position, *speed;
    const int *kind;
};

__host__ __device__
inline float damped(float speed) { return DAMPING * speed; }

namespace field {
enum class Edge { keep, clear };

// `values` points past a halo.
template <typename T, int REACH, Edge EDGE>
__global__ void blur(const T *values, T *blurred, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        T sum = 0;
        for (int k = -REACH; k <= REACH; k++)
            sum += values[i + k];
        blurred[i] = EDGE == Edge::clear && i == 0 ? 0 : sum / (2 * REACH + 1);
    }
}
}

void advance(Bodies bodies, float *sums);
