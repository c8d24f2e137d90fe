#include <cmath>
#include <cstddef>

template <typename Real>
void distances(std::size_t queries, std::size_t references, std::size_t length,
               const Real* query, const Real* reference, Real* distance)
{
    for (std::size_t q = 0; q < queries; ++q) {
        for (std::size_t r = 0; r < references; ++r) {
            Real sum = 0;
            for (std::size_t k = 0; k < length; ++k) {
                const Real gap = query[q * length + k] - reference[r * length + k];
                sum += gap * gap;
            }
            distance[q * references + r] = std::sqrt(sum);
        }
    }
}
