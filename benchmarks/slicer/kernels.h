// The class that is translated: a divergent kernel, a map, a stencil and a reduction.
#pragma once

class Kernels {
public:
    virtual ~Kernels() {}

    virtual void Mandelbrot(int w, int h, int most, int* counts [[size("w", "h")]])
    {
        kernel2D_Escape(w, h, most, counts);
    }

    virtual void Map(int repeats, int n, float a, const float* x [[size("n")]],
                     const float* y [[size("n")]], float* out [[size("n")]])
    {
        for (int repeat = 0; repeat < repeats; repeat++)
            kernel1D_Axpy(n, a, x, y, out);
    }

    virtual void Stencil(int repeats, int w, int h, const float* in [[size("w", "h")]],
                         float* out [[size("w", "h")]])
    {
        for (int repeat = 0; repeat < repeats; repeat++)
            kernel2D_Smooth(w, h, in, out);
    }

    virtual void Reduce(int repeats, int n, const float* x [[size("n")]])
    {
        for (int repeat = 0; repeat < repeats; repeat++)
            kernel1D_Add(n, x);
    }

    float m_sum = 0.0f;

protected:
    void kernel2D_Escape(int w, int h, int most, int* counts)
    {
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
                const float cr = -2.0f + 3.0f * float(x) / float(w);
                const float ci = -1.0f + 2.0f * float(y) / float(h);
                float zr = cr, zi = ci;
                int count = 0;
                while (count < most && zr * zr + zi * zi <= 4.0f) {
                    const float next = zr * zr - zi * zi + cr;
                    zi = 2.0f * zr * zi + ci;
                    zr = next;
                    count++;
                }
                counts[y * w + x] = count;
            }
    }

    void kernel1D_Axpy(int n, float a, const float* x, const float* y, float* out)
    {
        for (int i = 0; i < n; i++)
            out[i] = a * x[i] + y[i];
    }

    void kernel2D_Smooth(int w, int h, const float* in, float* out)
    {
        for (int y = 1; y < h - 1; y++)
            for (int x = 1; x < w - 1; x++) {
                const int at = y * w + x;
                out[at] = 0.2f * (in[at] + in[at - 1] + in[at + 1] + in[at - w] + in[at + w]);
            }
    }

    void kernel1D_Add(int n, const float* x)
    {
        m_sum = 0.0f;
        for (int i = 0; i < n; i++)
            m_sum += x[i];
    }
};
