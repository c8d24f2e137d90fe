constexpr int radius = 4;

__device__ inline int clamp_index(int i, int n)
{
    return min(max(i, 0), n - 1);
}

__global__ void despeckle(int width, int height, float contrast, const float *image, float *smooth)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * PIXELS_PER_THREAD;
    if (x >= width)
        return;

    for (int y = top; y < top + PIXELS_PER_THREAD && y < height; y++) {
        float centre = image[y * width + x];
        float sum = 0.0f, weights = 0.0f;
        for (int dy = -radius; dy <= radius; dy++) {
            for (int dx = -radius; dx <= radius; dx++) {
                float value = image[clamp_index(y + dy, height) * width + clamp_index(x + dx, width)];
                float weight = 1.0f / (1.0f + contrast * (value - centre) * (value - centre));
                sum += weight * value;
                weights += weight;
            }
        }
        smooth[y * width + x] = sum / weights;
    }
}
