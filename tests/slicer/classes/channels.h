// Strided loops over an in-out pointer, which leave most of it alone.
#pragma once

#include <cmath>

class Channels {
public:
    virtual ~Channels() {}

    virtual void Grade(int n, float* samples [[size("n")]])
    {
        kernel1D_SwapPairs(n, samples);
        kernel1D_Curve(n, 2, 5, samples);
    }

protected:
    void kernel1D_SwapPairs(int n, float* samples)
    {
        for (int i = 1; i <= n - 2; i += 3) {
            const float green = samples[i];
            samples[i] = samples[i + 1];
            samples[i + 1] = green;
        }
    }

    void kernel1D_Curve(int n, int first, int stride, float* samples)
    {
        for (int i = first; i < n; i += stride)
            samples[i] = std::pow(samples[i] + 0.5f, 2.2f) + std::sqrt(std::exp(-samples[i]));
    }
};
