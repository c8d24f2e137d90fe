#include <algorithm>
#include <cmath>

void free_energy(int systems, int levels, float kT, const float* energy, float* result)
{
    for (int s = 0; s < systems; ++s) {
        const float* e = energy + s * levels;

        // Measuring from the ground state keeps the exponentials from overflowing.
        float ground = e[0];
        for (int l = 1; l < levels; ++l)
            ground = std::min(ground, e[l]);

        float partition = 0.0f;
        for (int l = 0; l < levels; ++l)
            partition += std::exp((ground - e[l]) / kT);

        result[s] = ground - kT * std::log(partition);
    }
}
