extern "C" __global__ void matched_filter(int lags, int length, const float *pulse,
                                          const float *echo, float *match)
{
    // A thread's lags lie a block apart, so that neighbouring threads read neighbouring samples.
    const int first = blockIdx.x * TPB * LAGS_PER_THREAD + threadIdx.x;
    float sum[LAGS_PER_THREAD] = {};

    for (int i = 0; i < length; i++) {
        const float p = pulse[i];
#pragma unroll
        for (int j = 0; j < LAGS_PER_THREAD; j++)
            sum[j] += p * echo[min(first + j * TPB, lags - 1) + i];
    }

    for (int j = 0; j < LAGS_PER_THREAD; j++)
        if (first + j * TPB < lags)
            match[first + j * TPB] = sum[j];
}
