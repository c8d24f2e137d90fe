// Stream compaction: a scan between two kernels, and another into an output.
#pragma once

#include <numeric>
#include <vector>

class Packing {
public:
    virtual ~Packing() {}

    void Reserve(int n)
    {
        m_keep.resize(n);
        m_place.resize(n);
    }

    virtual void Pack(int n, const int* values [[size("n")]], int* packed [[size("n")]],
                      int* running [[size("n")]])
    {
        kernel1D_Mark(n, values);
        std::exclusive_scan(m_keep.begin(), m_keep.end(), m_place.begin(), 0);
        kernel1D_Move(n, values, packed);
        std::partial_sum(values, values + n, running);
    }

protected:
    void kernel1D_Mark(int n, const int* values)
    {
        for (int i = 0; i < n; i++)
            m_keep[i] = values[i] % 3 == -1 || values[i] % 3 == 2 ? 1 : 0;
    }

    void kernel1D_Move(int n, const int* values, int* packed)
    {
        for (int i = 0; i < n; i++)
            if (m_keep[i] != 0)
                packed[m_place[i]] = values[i] / 4;
    }

    std::vector<int> m_keep, m_place;
};
