// C = A B for row-major matrices whose extents are multiples of the tile's.
//
// A block computes a TILE_M x TILE_N tile of C, and each of its threads WORK_M x WORK_N values of
// that, in runs of four. While one slice of A and B is multiplied, the next is on its way.

constexpr int ACROSS = TILE_N / WORK_N, DOWN = TILE_M / WORK_M, THREADS = ACROSS * DOWN;
constexpr int A_LOADS = TILE_M * TILE_K / 4 / THREADS, B_LOADS = TILE_K * TILE_N / 4 / THREADS;
constexpr int PAD = 4;  // Keeps the transposing stores of A out of each other's banks.

__device__ inline float4 &four(float &first) { return reinterpret_cast<float4 &>(first); }
__device__ inline float4 four(const float &first) { return reinterpret_cast<const float4 &>(first); }

__global__ void __launch_bounds__(THREADS, RESIDENT)
gemm(int m, int n, int k, const float *__restrict__ a, const float *__restrict__ b,
     float *__restrict__ c)
{
    __shared__ __align__(16) float a_slice[2][TILE_K][TILE_M + PAD], b_slice[2][TILE_K][TILE_N];
    const int thread = threadIdx.x, lane = thread % 32, warp = thread / 32;
    // A warp covers LANES x (32 / LANES) threads' work, which decides how many values it reads.
    const int x = warp % (ACROSS / LANES) * LANES + lane % LANES;
    const int y = warp / (ACROSS / LANES) * (32 / LANES) + lane / LANES;
    a += (size_t)blockIdx.y * TILE_M * k;
    b += blockIdx.x * TILE_N;
    c += (size_t)blockIdx.y * TILE_M * n + blockIdx.x * TILE_N;

    float4 a_next[A_LOADS], b_next[B_LOADS];
    auto fetch = [&](int start) {
#pragma unroll
        for (int i = 0, at = 4 * thread; i < A_LOADS; i++, at += 4 * THREADS)
            a_next[i] = four(a[at / TILE_K * k + start + at % TILE_K]);
#pragma unroll
        for (int i = 0, at = 4 * thread; i < B_LOADS; i++, at += 4 * THREADS)
            b_next[i] = four(b[(size_t)(start + at / TILE_N) * n + at % TILE_N]);
    };
    auto keep = [&](int side) {
#pragma unroll
        for (int i = 0, at = 4 * thread; i < A_LOADS; i++, at += 4 * THREADS) {
            const int row = at / TILE_K, column = at % TILE_K;
            a_slice[side][column][row] = a_next[i].x, a_slice[side][column + 1][row] = a_next[i].y;
            a_slice[side][column + 2][row] = a_next[i].z, a_slice[side][column + 3][row] = a_next[i].w;
        }
#pragma unroll
        for (int i = 0, at = 4 * thread; i < B_LOADS; i++, at += 4 * THREADS)
            four(b_slice[side][at / TILE_N][at % TILE_N]) = b_next[i];
    };

    __align__(16) float sums[WORK_M][WORK_N] = {}, left[WORK_M], right[WORK_N];
    fetch(0);
    keep(0);
    __syncthreads();
    for (int start = 0, side = 0; start < k; start += TILE_K, side ^= 1) {
        const bool has_next = start + TILE_K < k;
        if (has_next)
            fetch(start + TILE_K);
#pragma unroll
        for (int step = 0; step < TILE_K; step++) {
#pragma unroll
            for (int i = 0; i < WORK_M; i += 4)
                four(left[i]) = four(a_slice[side][step][i * DOWN + 4 * y]);
#pragma unroll
            for (int j = 0; j < WORK_N; j += 4)
                four(right[j]) = four(b_slice[side][step][j * ACROSS + 4 * x]);
#pragma unroll
            for (int i = 0; i < WORK_M; i++)
#pragma unroll
                for (int j = 0; j < WORK_N; j++)
                    sums[i][j] += left[i] * right[j];
        }
        if (has_next)
            keep(side ^ 1);
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < WORK_M; i++)
#pragma unroll
        for (int j = 0; j < WORK_N; j += 4)
            four(c[(size_t)(i / 4 * 4 * DOWN + 4 * y + i % 4) * n + j * ACROSS + 4 * x]) =
                four(sums[i][j]);
}
