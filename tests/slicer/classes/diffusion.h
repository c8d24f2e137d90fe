// A 3D stencil that starts at 1, in doubles, which the control function repeats.
#pragma once

#include <vector>

class Diffusion {
public:
    virtual ~Diffusion() {}

    void Reserve(int cells) { m_change.resize(cells); }

    virtual void Advance(int nx, int ny, int nz, int steps, double* heat [[size("nx * ny * nz")]])
    {
        for (int step = 0; step < steps; step++) {
            kernel3D_Flow(nx, ny, nz, heat, 0.1 / (step + 1));
            kernel3D_Settle(nx, ny, nz, heat);
        }
    }

protected:
    void kernel3D_Flow(int nx, int ny, int nz, const double* heat, double rate)
    {
        for (int z = 1; z < nz - 1; z++)
            for (int y = 1; y < ny - 1; y++)
                for (int x = 1; x < nx - 1; x++) {
                    const int at = (z * ny + y) * nx + x;
                    double around = heat[at - 1] + heat[at + 1] + heat[at - nx] + heat[at + nx];
                    around += heat[at - nx * ny] + heat[at + nx * ny];
                    m_change[at] = rate * (around - 6.0 * heat[at]);
                }
    }

    void kernel3D_Settle(int nx, int ny, int nz, double* heat)
    {
        for (int z = 1; z < nz - 1; z++)
            for (int y = 1; y < ny - 1; y++)
                for (int x = 1; x < nx - 1; x++)
                    heat[(z * ny + y) * nx + x] += m_change[(z * ny + y) * nx + x];
    }

    std::vector<double> m_change;
};
