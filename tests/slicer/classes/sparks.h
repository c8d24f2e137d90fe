// push_back, and a second kernel that runs over as many as were found.
#pragma once

#include <vector>

class Sparks {
public:
    struct Spark {
        unsigned pixel;
        float excess;
    };

    virtual ~Sparks() {}

    void Reserve(unsigned n) { m_found.reserve(n); }

    virtual void Remove(unsigned n, float* frame [[size("n")]])
    {
        kernel1D_Spot(n, frame);
        kernel1D_Dim(frame);
    }

    float m_limit = 0.7f;
    std::vector<Spark> m_found;

protected:
    void kernel1D_Spot(unsigned n, const float* frame)
    {
        m_found.resize(0);
        for (unsigned i = 0; i < n; i++)
            if (frame[i] > m_limit) {
                Spark spark;
                spark.pixel = i;
                spark.excess = frame[i] - m_limit;
                m_found.push_back(spark);
            }
    }

    void kernel1D_Dim(float* frame)
    {
        for (unsigned k = 0; k < m_found.size(); k++)
            frame[m_found[k].pixel] = m_limit - m_found[k].excess;
    }
};
