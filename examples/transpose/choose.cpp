// Prints the build options for a device and a size: choose DEVICE N
#include <cstdio>
#include <cstdlib>

#include "transpose_tuning.hpp"

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    const auto best = transpose_tuning::select(words[1], {std::atoi(words[2])});
    std::printf("clBuildProgram with %s, and launch groups of %d by %d\n", best.options, int(best.tile), int(best.tile));
}
