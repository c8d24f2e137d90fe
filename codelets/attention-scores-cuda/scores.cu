// A block computes EDGE x EDGE scores; each thread computes COARSEN of them for one key.
extern "C" __global__ void attention_scores(int queries, int keys, int depth, const float *q,
                                            const float *k, float *score)
{
    __shared__ float qs[EDGE][EDGE];
    __shared__ float ks[EDGE][EDGE + 1];  // padded against bank conflicts

    const int tx = threadIdx.x, ty = threadIdx.y * COARSEN;
    const int key0 = blockIdx.x * EDGE, query0 = blockIdx.y * EDGE;
    float dot[COARSEN] = {};

    for (int d0 = 0; d0 < depth; d0 += EDGE) {
        const int d = d0 + tx;
        for (int c = 0; c < COARSEN; c++) {
            int row = ty + c;
            qs[row][tx] = query0 + row < queries && d < depth ? q[(query0 + row) * depth + d] : 0.0f;
            ks[row][tx] = key0 + row < keys && d < depth ? k[(key0 + row) * depth + d] : 0.0f;
        }
        __syncthreads();
        for (int i = 0; i < EDGE; i++)
            for (int c = 0; c < COARSEN; c++)
                dot[c] += qs[ty + c][i] * ks[tx][i];
        __syncthreads();
    }

    for (int c = 0; c < COARSEN; c++)
        if (query0 + ty + c < queries && key0 + tx < keys)
            score[(query0 + ty + c) * keys + key0 + tx] = dot[c] / sqrtf((float)depth);
}
