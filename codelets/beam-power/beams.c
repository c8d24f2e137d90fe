#include <complex.h>

typedef float complex sample;

void beam_power(int beams, int antennas, int snapshots, const sample *steering,
                const sample *voltage, float *power)
{
    for (int b = 0; b < beams; b++) {
        float total = 0.0f;
        for (int t = 0; t < snapshots; t++) {
            sample beam = 0.0f;
            for (int a = 0; a < antennas; a++)
                beam += conjf(steering[b * antennas + a]) * voltage[a * snapshots + t];
            total += crealf(beam) * crealf(beam) + cimagf(beam) * cimagf(beam);
        }
        power[b] = total / snapshots;
    }
}
