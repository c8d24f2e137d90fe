// memcpy and sort between kernels, on uint2.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "cti_math.h"

using cti::uint2;

class Ranking {
public:
    virtual ~Ranking() {}

    void Reserve(unsigned n) { m_entries.resize(n); }

    virtual void Order(unsigned n, const unsigned* scores [[size("n")]],
                       uint2* table [[size("n")]], unsigned* gaps [[size("n")]])
    {
        kernel1D_Enter(n, scores);
        std::memcpy(table, m_entries.data(), n * sizeof(uint2));
        std::sort(table, table + n,
                  [](uint2 a, uint2 b) { return a.x < b.x || (a.x == b.x && a.y > b.y); });
        kernel1D_Gaps(n, table, gaps);
    }

protected:
    void kernel1D_Enter(unsigned n, const unsigned* scores)
    {
        for (unsigned i = 0; i < n; i++)
            m_entries[i] = uint2((scores[i] * 2654435761u) >> 22, i);
    }

    void kernel1D_Gaps(unsigned n, const uint2* table, unsigned* gaps)
    {
        for (unsigned i = 0; i < n; i++)
            gaps[i] = i == 0 ? table[i].x : table[i].x - table[i - 1].x;
    }

    std::vector<uint2> m_entries;
};
