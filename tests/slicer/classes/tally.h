// Bytes in and out, and a histogram, whose iterations meet in one element.
#pragma once

#include <cstdint>
#include <vector>

class Tally {
public:
    Tally() : m_counts(16) {}
    virtual ~Tally() {}

    virtual void Count(uint32_t n, const uint8_t* levels [[size("n")]],
                       uint8_t* inverted [[size("n")]])
    {
        kernel1D_Clear();
        kernel1D_Bin(n, levels, inverted);
    }

    std::vector<uint32_t> m_counts;

protected:
    void kernel1D_Clear()
    {
        for (int bin = 0; bin < 16; bin++)
            m_counts[bin] = 0;
    }

    void kernel1D_Bin(uint32_t n, const uint8_t* levels, uint8_t* inverted)
    {
        for (uint32_t i = 0; i < n; i++) {
            m_counts[levels[i] >> 4] += 1;
            inverted[i] = uint8_t(300 - levels[i]);
        }
    }
};
