// dose starts as what earlier fractions of the treatment delivered.
__global__ void add_dose(int voxels, int plans, int beamlets, float *influence, float *weight,
                         float *dose)
{
    int voxel = blockIdx.x * blockDim.x + threadIdx.x;
    int plan = blockIdx.y * blockDim.y + threadIdx.y;
    if (voxel >= voxels) return;
    if (plan >= plans) return;

    for (int b = 0; b < beamlets; b++)
        dose[plan * voxels + voxel] += weight[plan * beamlets + b] * influence[b * voxels + voxel];
}
