// The same application with the header that `cti export --header` writes: self_tuning BODIES STEPS
#include "bodies.hpp"
#include "nbody_advance_tuning.hpp"

namespace tuning = nbody_advance_tuning;

int main(int count, char **words)
{
    Bodies bodies(count > 1 ? std::atoi(words[1]) : 2048);
    const int steps = count > 2 ? std::atoi(words[2]) : 50;
    tuning::Tuner tuner(bodies.device_name(), {bodies.n});
    std::printf("starting with %s\n", tuner.best().options);
    cl_kernel kernels[tuning::configuration_count] = {};
    for (int step = 0; step < steps; step++)
        tuner.run([&](const tuning::Configuration &chosen) {
            cl_kernel &kernel = kernels[chosen.index];
            kernel = kernel ? kernel : bodies.compile(chosen.options);
            const size_t local = chosen.tile;
            const size_t global = whole_groups((bodies.n + chosen.work - 1) / chosen.work, local);
            bodies.pass_to(kernel);
            check(clEnqueueNDRangeKernel(bodies.queue, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr),
                  "launching");
            clFinish(bodies.queue);
        });
    std::printf("%s %s\n", tuner.is_settled() ? "settled on" : "so far", tuner.best().options);
    bodies.print_spread();
    return tuner.write_t4("results.json") ? 0 : 1;
}
