// A control function for one thread id, which passes its locals from one kernel_ to the next.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "cti_math.h"

using cti::float3;
using cti::float4;

class Lanterns {
public:
    struct Hit {
        float distance;
        int sphere;
    };

    virtual ~Lanterns() {}

    void Trace(unsigned tid, const float* angles [[size("tid")]], float* light [[size("tid")]])
    {
        float3 way;
        kernel_Aim(tid, angles, &way);
        Hit hit;
        if (!kernel_Meet(tid, &way, &hit))
            return;
        kernel_Shine(tid, &hit, light);
    }

    virtual void TraceBlock(unsigned tid, const float* angles, float* light, unsigned passes)
    {
        for (unsigned pass = 0; pass < passes; pass++)
#pragma omp parallel for
            for (unsigned i = 0; i < tid; i++)
                Trace(i, angles, light);
    }

    std::vector<float4> m_spheres;

protected:
    void kernel_Aim(unsigned tid, const float* angles, float3* way)
    {
        *way = normalize(float3(angles[tid] - 0.5f, 0.0f, 1.0f));
    }

    bool kernel_Meet(unsigned tid, const float3* way, Hit* hit)
    {
        hit->distance = 1e9f;
        hit->sphere = -1;
        for (int s = 0; s < int(m_spheres.size()); s++) {
            const float3 centre(m_spheres[s].x, m_spheres[s].y, m_spheres[s].z);
            const float along = dot(centre, *way);
            const float aside = dot(centre, centre) - along * along;
            if (aside < m_spheres[s].w * m_spheres[s].w && along < hit->distance) {
                hit->distance = along;
                hit->sphere = s;
            }
        }
        return hit->sphere >= 0;
    }

    void kernel_Shine(unsigned tid, const Hit* hit, float* light)
    {
        light[tid] += float(hit->sphere + 1) / hit->distance;
    }
};
