#include <cmath>

constexpr int kBands = 26;
constexpr int kCoefficients = 13;

// A cosine transform of the logarithms, straight from its definition.
template <typename Real>
void cepstrum(int frames, const Real* energy, Real* coefficient)
{
    const Real pi = Real(3.14159265358979323846);

    for (int f = 0; f < frames; ++f) {
        for (int k = 0; k < kCoefficients; ++k) {
            Real sum = 0;
            for (int b = 0; b < kBands; ++b)
                sum += std::log(energy[f * kBands + b]) * std::cos(pi * k * (b + Real(0.5)) / kBands);
            coefficient[f * kCoefficients + k] = std::sqrt(Real(2) / kBands) * sum;
        }
    }
}
