#include <algorithm>

// A track with slope s moves by (s - slopes / 2) / 10 strips from one layer to the next.
void vote(int hits, int slopes, int offsets, const int* layer, const int* strip, int* votes,
          int& peak)
{
    std::fill(votes, votes + slopes * offsets, 0);

    for (int h = 0; h < hits; ++h) {
        for (int s = 0; s < slopes; ++s) {
            const int offset = strip[h] - (s - slopes / 2) * layer[h] / 10;
            if (offset >= 0 && offset < offsets)
                ++votes[s * offsets + offset];
        }
    }

    peak = 0;
    for (int cell = 0; cell < slopes * offsets; ++cell)
        peak = std::max(peak, votes[cell]);
}
