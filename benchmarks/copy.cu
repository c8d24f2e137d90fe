extern "C" __global__ void copy(const float4 *source, float4 *target)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    target[i] = source[i];
}
