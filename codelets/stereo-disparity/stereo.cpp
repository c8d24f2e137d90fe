#include <cstdint>
#include <cstdlib>
#include <limits>

namespace stereo {

constexpr int kWindow = 7;
constexpr int kShifts = 24;

// The right image is wider than the left by the largest shift.
void match(int width, int height, const std::uint8_t* left, const std::uint8_t* right,
           int* disparity)
{
    const int pitch = width + kShifts - 1;
    const int columns = width - kWindow + 1;

    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < columns; ++x) {
            int best = std::numeric_limits<int>::max();
            int best_shift = 0;
            for (int shift = 0; shift < kShifts; ++shift) {
                int cost = 0;
                for (int k = 0; k < kWindow; ++k)
                    cost += std::abs(left[y * width + x + k] - right[y * pitch + x + shift + k]);
                if (cost < best) {
                    best = cost;
                    best_shift = shift;
                }
            }
            disparity[y * columns + x] = best_shift;
        }
    }
}

}  // namespace stereo
