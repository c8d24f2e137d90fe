// The old field has a border of one ghost cell.
__global__ void relax(int nx, int ny, float dt, const float *phase, float *next)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    int pitch = nx + 2;

    if (i < nx && j < ny) {
        int c = (j + 1) * pitch + i + 1;
        float sides = phase[c - 1] + phase[c + 1] + phase[c - pitch] + phase[c + pitch];
        float corners = phase[c - pitch - 1] + phase[c - pitch + 1]
                      + phase[c + pitch - 1] + phase[c + pitch + 1];
        float p = phase[c];
        float laplacian = (4.0f * sides + corners - 20.0f * p) / 6.0f;
        next[j * nx + i] = p + dt * (laplacian + p - p * p * p);
    }
}
