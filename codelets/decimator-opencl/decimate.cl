#define FACTOR 4

__kernel void decimate(int outputs, int taps, __global const float *h, __global const float *x,
                       __global float *y)
{
    int first = get_global_id(0) * WPT;

    for (int n = first; n < first + WPT && n < outputs; n++) {
        float acc = 0.0f;
#pragma unroll TAP_UNROLL
        for (int k = 0; k < taps; k++)
            acc += h[k] * x[FACTOR * n + taps - 1 - k];
        y[n] = acc;
    }
}
