#include <vector>

#include "swarm.cuh"

__constant__ float pull[4];
__device__ int visits;
static cudaDeviceProp properties;

static __global__ void __launch_bounds__(THREADS) push(Bodies bodies, float seconds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < bodies.count) {
        bodies.speed[i] = damped(bodies.speed[i]) + pull[bodies.kind[i]] * seconds;
        bodies.position[i] += bodies.speed[i] * seconds;
    }
}

extern "C" __global__ void totals(const float *values, float *sums)
{
    extern __shared__ float part[];
    part[threadIdx.x] = values[blockIdx.x * blockDim.x + threadIdx.x];
    for (int apart = blockDim.x / 2; apart; apart /= 2) {
        __syncthreads();
        if (threadIdx.x < apart)
            part[threadIdx.x] += part[threadIdx.x + apart];
    }
    if (!threadIdx.x)
        sums[blockIdx.x] = part[0];
}

__global__ void visit() { atomicAdd(&visits, 1); }

void advance(Bodies bodies, float *sums)
{
    std::vector<float> forces = {1, -2, 3, -4};
    check(cudaGetDeviceProperties(&properties, 0));
    check(cudaMemcpyToSymbol(pull, forces.data(), sizeof pull));
    dim3 block(THREADS);
    dim3 grid((bodies.count + block.x - 1) / block.x);
    for (int round = 0; round < ROUNDS; round++)
        push<<<grid, block>>>(bodies, 0.1f);
    totals<<<grid, block, THREADS * sizeof(float)>>>(bodies.position, sums);
    visit<<<1, 32>>>();
    check(cudaGetLastError());
}
