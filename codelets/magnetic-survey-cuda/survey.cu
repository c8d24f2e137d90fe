// Each source is an easting, a northing and a depth below the aircraft. All moments point down.
__global__ void vertical_field(int stations, int dipoles, float *east, float *north, float *source,
                               float *moment, float *field)
{
    int s = blockIdx.x * blockDim.x + threadIdx.x;
    if (s >= stations)
        return;

    float sum = 0.0f;
    for (int d = 0; d < dipoles; d++) {
        float dx = east[s] - source[3 * d];
        float dy = north[s] - source[3 * d + 1];
        float dz = source[3 * d + 2];
        float inverse = rsqrtf(dx * dx + dy * dy + dz * dz);
        float squared = inverse * inverse;
        sum += moment[d] * (3.0f * dz * dz * squared - 1.0f) * squared * inverse;
    }
    field[s] = sum;
}
