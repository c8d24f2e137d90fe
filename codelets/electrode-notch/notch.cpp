#include <cmath>

namespace eeg {

struct Biquad {
    float b1, a1, a2;
};

// hum is the mains frequency over the sampling rate.
void remove_hum(int samples, int channels, float hum, const float* raw, float* clean)
{
    constexpr float radius = 0.9f;
    const float c = std::cos(6.2831853f * hum);
    const Biquad f = {-2.0f * c, -2.0f * radius * c, radius * radius};

    for (int ch = 0; ch < channels; ++ch) {
        clean[ch] = raw[ch];
        clean[channels + ch] = raw[channels + ch];
        for (int t = 2; t < samples; ++t) {
            clean[t * channels + ch] = raw[t * channels + ch] + f.b1 * raw[(t - 1) * channels + ch]
                                       + raw[(t - 2) * channels + ch]
                                       - f.a1 * clean[(t - 1) * channels + ch]
                                       - f.a2 * clean[(t - 2) * channels + ch];
        }
    }
}

}  // namespace eeg
