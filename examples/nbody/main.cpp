// The application as it was written: nbody BODIES STEPS
#include "bodies.hpp"

#define TILE 64
#define WORK 1

int main(int count, char **words)
{
    Bodies bodies(count > 1 ? std::atoi(words[1]) : 2048);
    const int steps = count > 2 ? std::atoi(words[2]) : 50;
    cl_kernel kernel = bodies.compile("-DTILE=" + std::to_string(TILE) + " -DWORK=" + std::to_string(WORK));
    const size_t local = TILE;
    const size_t global = whole_groups((bodies.n + WORK - 1) / WORK, local);
    for (int step = 0; step < steps; step++) {
        bodies.pass_to(kernel);
        check(clEnqueueNDRangeKernel(bodies.queue, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr),
              "launching");
    }
    bodies.print_spread();
}
