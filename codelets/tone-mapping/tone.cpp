#include <algorithm>
#include <cmath>
#include <cstddef>

template <typename T>
static T saturate(T value)
{
    return std::min(std::max(value, T(0)), T(1));
}

void tone_map(std::size_t pixels, float exposure, const float* radiance, float* display)
{
    constexpr float white = 4.0f;
    constexpr float gamma = 2.2f;

    for (std::size_t p = 0; p < pixels; ++p) {
        const float* rgb = radiance + 3 * p;
        const float luminance = exposure * (0.2126f * rgb[0] + 0.7152f * rgb[1] + 0.0722f * rgb[2]);
        const float gain = exposure * (1.0f + luminance / (white * white)) / (1.0f + luminance);
        for (std::size_t c = 0; c < 3; ++c)
            display[3 * p + c] = std::pow(saturate(gain * rgb[c]), 1.0f / gamma);
    }
}
