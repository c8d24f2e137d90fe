// Reductions of each kind, with code before and after the loop, whose results a later kernel reads.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

class Summary {
public:
    virtual ~Summary() {}

    virtual void Describe(size_t n, const float* readings [[size("n")]],
                          const int* codes [[size("n")]], float* centred [[size("n")]])
    {
        kernel1D_Gather(n, readings, codes);
        kernel1D_Centre(n, readings, centred);
    }

    float m_total = -1.0f, m_mean = -1.0f, m_least = -1.0f, m_most = -1.0f;
    int m_lowestCode = 7;
    unsigned m_negatives = 7;
    // It is never reset, so it goes on from call to call.
    int m_codeSum = 100;

protected:
    void kernel1D_Gather(size_t n, const float* readings, const int* codes)
    {
        m_total = 0.0f;
        m_least = 1e30f;
        m_most = -1e30f;
        m_lowestCode = 1000;
        m_negatives = 0;
        for (size_t i = 0; i < n; i++) {
            m_total += readings[i];
            m_least = std::min(m_least, readings[i]);
            m_most = std::max(m_most, readings[i]);
            m_lowestCode = std::min(m_lowestCode, codes[i]);
            m_codeSum += codes[i];
            if (codes[i] < 0)
                m_negatives++;
        }
        m_mean = n > 0 ? m_total / float(n) : 0.0f;
    }

    void kernel1D_Centre(size_t n, const float* readings, float* centred)
    {
        const float spread = std::max(m_most - m_least, 0.5f);
        for (size_t i = 0; i < n; i++)
            centred[i] = (readings[i] - m_mean) / spread + 2.0f;
    }
};
