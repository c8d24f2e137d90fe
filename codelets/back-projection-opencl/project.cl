/* The detector is twice as wide as the slice, so that every ray meets it. */
__kernel void back_project(int side, int views, __global const float *cosine,
                           __global const float *sine, __global const float *sinogram,
                           __global float *slice)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x >= side || y >= side)
        return;

    float u = x - 0.5f * side, v = y - 0.5f * side;
    float sum = 0.0f;
    for (int view = 0; view < views; view++) {
        float position = u * cosine[view] + v * sine[view] + side;
        int bin = (int)position;
        float fraction = position - bin;
        sum += (1.0f - fraction) * sinogram[view * 2 * side + bin]
             + fraction * sinogram[view * 2 * side + bin + 1];
    }
    slice[y * side + x] = sum * M_PI_F / views;
}
