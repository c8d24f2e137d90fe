// Two 2D kernels that share a vector, with weights in another, and a helper method.
#pragma once

#include <algorithm>
#include <vector>

class Soften {
public:
    Soften() : m_weights{0.1f, 0.2f, 0.4f, 0.2f, 0.1f} {}
    virtual ~Soften() {}

    void Reserve(int w, int h) { m_across.resize(w * h); }

    virtual void Filter(int w, int h, const float* photo [[size("w", "h")]],
                        float* soft [[size("w", "h")]])
    {
        kernel2D_Across(w, h, photo);
        kernel2D_Down(w, h, soft);
    }

protected:
    int Nearest(int at, int count) const { return std::max(0, std::min(at, count - 1)); }

    void kernel2D_Across(int w, int h, const float* photo)
    {
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
                float sum = 0.0f;
                for (int k = -m_radius; k <= m_radius; k++)
                    sum += m_weights[k + m_radius] * photo[y * w + Nearest(x + k, w)];
                m_across[y * w + x] = sum;
            }
    }

    void kernel2D_Down(int w, int h, float* soft)
    {
#pragma omp parallel for collapse(2)
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
                float sum = 0.0f;
                for (int k = -m_radius; k <= m_radius; k++)
                    sum += m_weights[k + m_radius] * m_across[Nearest(y + k, h) * w + x];
                soft[y * w + x] = sum;
            }
    }

    int m_radius = 2;
    std::vector<float> m_weights;
    std::vector<float> m_across;
};
