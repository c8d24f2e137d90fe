// Reductions of vector types, a matrix member, and an array of float3, which has no padding.
#pragma once

#include "cti_math.h"

class Bounds {
public:
    virtual ~Bounds() {}

    virtual void Enclose(unsigned n, const cti::float3* points [[size("n")]],
                         cti::float4* moved [[size("n")]])
    {
        kernel1D_Place(n, points, moved);
    }

    cti::float4x4 m_transform;
    cti::float4 m_low, m_high;
    cti::float3 m_sum;

protected:
    void kernel1D_Place(unsigned n, const cti::float3* points, cti::float4* moved)
    {
        m_low = cti::float4(100.0f, 100.0f, 100.0f, 100.0f);
        m_high = cti::float4(-100.0f, -100.0f, -100.0f, -100.0f);
        m_sum = cti::float3(0.0f, 0.0f, 0.0f);
        for (unsigned i = 0; i < n; i++) {
            const cti::float3 p = points[i];
            const cti::float4 q = m_transform * cti::float4(p.x, p.y, p.z, 1.0f);
            moved[i] = q;
            m_low = min(m_low, q);
            m_high = max(m_high, q);
            m_sum += p;
        }
    }
};
