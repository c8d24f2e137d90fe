// A box filter, as a pass along the rows and one along the columns, or as both in one kernel.

__device__ inline float at(const float *image, int n, int x, int y)
{
    return image[min(max(y, 0), n - 1) * n + min(max(x, 0), n - 1)];
}

template <int step_x, int step_y, int rows>
__global__ void along(int n, const float *__restrict__ from, float *__restrict__ to)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int top = (blockIdx.y * blockDim.y + threadIdx.y) * rows;
#pragma unroll
    for (int y = top; y < top + rows; y++) {
        float sum = 0;
#pragma unroll
        for (int i = -RADIUS; i <= RADIUS; i++)
            sum += at(from, n, x + i * step_x, y + i * step_y);
        if (x < n && y < n)
            to[y * n + x] = sum * (1.0f / (2 * RADIUS + 1));
    }
}

// The first pass stays in shared memory, at the price of computing a margin twice.
__global__ void fused(int n, const float *__restrict__ from, float *__restrict__ to)
{
    extern __shared__ float strip[];
    const int x = blockIdx.x * blockDim.x + threadIdx.x, top = blockIdx.y * HEIGHT;
    for (int row = threadIdx.y; row < HEIGHT + 2 * RADIUS; row += blockDim.y) {
        float sum = 0;
#pragma unroll
        for (int i = -RADIUS; i <= RADIUS; i++)
            sum += at(from, n, x + i, top + row - RADIUS);
        strip[row * blockDim.x + threadIdx.x] = sum * (1.0f / (2 * RADIUS + 1));
    }
    __syncthreads();
    for (int row = threadIdx.y; row < HEIGHT && x < n && top + row < n; row += blockDim.y) {
        float sum = 0;
#pragma unroll
        for (int i = 0; i <= 2 * RADIUS; i++)
            sum += strip[(row + i) * blockDim.x + threadIdx.x];
        to[(top + row) * n + x] = sum * (1.0f / (2 * RADIUS + 1));
    }
}
