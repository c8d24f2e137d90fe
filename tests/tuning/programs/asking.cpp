// Asks a header what its arguments say, and tunes with it. The macros are a program's own.
#define TILE 16
#define kind 3
#define N 100
#include "sweep_tuning.hpp"
#include "sweep_tuning.hpp"
#undef kind

#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace tuning = sweep_tuning;

struct TileOf {
    template <class Fixed> int operator()(Fixed) const { return std::integral_constant<int, Fixed::tile>(); }
};

// Processor time, which other processes do not add to. A tile of 64 does a hundredth of the work.
static double seconds_of(const tuning::Configuration &chosen)
{
    const std::clock_t start = std::clock();
    for (volatile int left = chosen.tile == 64 ? 20000 : 2000000; left; left = left - 1)
        ;
    return double(std::clock() - start + 1) / CLOCKS_PER_SEC;
}

int main(int count, char **words)
{
    const tuning::Sizes sizes(std::atoi(words[2]));
    if (count == 3) {
        const tuning::Choice choice = tuning::choose(words[1], sizes);
        const tuning::Configuration best = tuning::select(words[1], sizes);
        const tuning::Tuner tuner(words[1], sizes);
        const bool is_hopeless = choice.match == tuning::Match::none;
        if (tuner.match() != choice.match || tuner.has_candidate() == is_hopeless || tuner.is_settled() != is_hopeless)
            return 1;
        std::printf("%d %d %s", int(choice.match), tuning::dispatch(best, TileOf()), best.kind);
        return 0;
    }
    tuning::Tuner tuner(words[1], sizes);
    int calls = 0;
    for (; !tuner.is_settled(); calls++) {
        const tuning::Configuration chosen = tuner.next();
        if (chosen.tile == 8)
            tuner.reject(chosen);
        else
            tuner.report(chosen, seconds_of(chosen));
    }
    std::printf("%d %d", tuner.next().tile, calls);
    return !tuner.write_t4(words[3]) || tuner.write_t4("/nowhere/results.json");
}
