// Generated Vulkan against the shaders beside this file, by the device's timestamps.
// Each side is tuned first. Its arguments are a grid's side, and how many kernels a timing holds.
// The arrays stay on the device: a GPU that mostly waits for copies lowers its clocks.
#include "direct_vulkan.h"
#include "kernels_generated.h"
#include "timing.h"

#include <map>

const std::vector<uint32_t> MAP = {
#include "map.spv.inc"
};
const std::vector<uint32_t> STENCIL = {
#include "stencil.spv.inc"
};
const std::vector<uint32_t> SUM = {
#include "sum.spv.inc"
};
const int ROUNDS = 15, GROUPS[] = {128, 256, 512}, ITEMS[] = {1, 2, 4, 8};

using Settings = std::map<std::string, Timer>;

static int up(long count, long each) { return int((count + each - 1) / each); }

static Timer fastest(const Settings& settings, const char* side)
{
    std::map<double, std::string> by_time;
    for (auto& [name, timer] : settings)
        by_time[std::min(timer(), timer())] = name; // The first call compiles.
    std::printf("  %s:", side);
    for (auto& [seconds, name] : by_time)
        std::printf(" %s %.4f;", name.c_str(), 1e3 * seconds);
    std::printf("\n");
    return settings.at(by_time.begin()->second);
}

int main(int count, char** words)
{
    const int side = count > 1 ? std::atoi(words[1]) : 8192, n = side * side;
    const int repeats = count > 2 ? std::atoi(words[2]) : 100;
    const auto x = drawn(n, 1), y = drawn(n, 2), zeros = std::vector<float>(n);
    auto wanted = zeros, out = zeros;
    Kernels original;
    Kernels_Generated generated, untuned;
    for (Kernels_Generated* object : {&generated, &untuned})
        for (const float* array : {x.data(), y.data(), (const float*)out.data()})
            object->device().keep(array, n);
    Direct direct(generated.device().name(), n * sizeof(float));
    direct.put(0, x.data());
    direct.put(1, y.data());
    std::printf("%s, %d x %d floats\n%-52s %12s %12s   %s\n", generated.device().name().c_str(),
                side, side, "One kernel", "generated", "direct", "ratio");

    auto both = [&](const std::string& name, const std::vector<uint32_t>& code,
                    std::function<void(Kernels&)> call,
                    std::function<void(VkPipeline, int, int)> record,
                    std::function<bool(const float*)> is_right) {
        auto kernel_seconds = [&](Kernels_Generated& object) {
            float milliseconds[4];
            call(object);
            object.GetExecutionTime(name.c_str(), milliseconds);
            return 1e-3 * milliseconds[0] / repeats;
        };
        Settings made, written;
        for (int group : GROUPS)
            for (int items : ITEMS) {
                const std::string setting = std::to_string(group) + "x" + std::to_string(items);
                made[setting] = [&, group, items] {
                    generated.device().set_group_size(group);
                    generated.device().set_items(items);
                    return kernel_seconds(generated);
                };
                const VkPipeline pipeline = direct.pipeline(code, group, items);
                written[setting] = [=, &direct] {
                    return direct.submit([&] {
                        for (int i = 0; i < repeats; i++)
                            record(pipeline, group, items);
                    }) / repeats;
                };
            }
        const Timer tuned = fastest(made, "generated"), peer = fastest(written, "direct");
        std::fill_n(generated.device().write(out.data()), n, 0.0f);
        direct.put(2, zeros.data());
        for (int round = 0; round < ROUNDS; round++) // Its clocks come up again.
            tuned();
        compare((name + ", tuned").c_str(), ROUNDS, tuned, peer);
        compare((name + ", as generated").c_str(), ROUNDS,
                [&] { return kernel_seconds(untuned); }, peer);
        const float* got =
            name == "Reduce" ? &generated.m_sum : generated.device().read(out.data());
        require(is_right(got) && is_right(direct.results()), name.c_str());
    };
    auto has_outputs = [&](const float* got) { return are_close(got, wanted); };

    original.Stencil(1, side, side, x.data(), wanted.data());
    both("Stencil", STENCIL,
         [&](Kernels& k) { k.Stencil(repeats, side, side, x.data(), out.data()); },
         [&](VkPipeline pipeline, int group, int items) {
             direct.dispatch(pipeline, {side, side, 0}, up(side, group), up(side - 2, items));
         }, has_outputs);
    original.Map(1, n, 3, x.data(), y.data(), wanted.data());
    both("Map", MAP, [&](Kernels& k) { k.Map(repeats, n, 3, x.data(), y.data(), out.data()); },
         [&](VkPipeline pipeline, int group, int items) {
             const int groups = up(n / 4, group * items), across = std::min(groups, 32768);
             direct.dispatch(pipeline, {side, side, 3}, across, up(groups, across));
         }, has_outputs);
    both("Reduce", SUM, [&](Kernels& k) { k.Reduce(repeats, n, x.data()); },
         [&](VkPipeline pipeline, int group, int items) {
             const int groups = up(n / 4, 8 * group * items);
             direct.dispatch(pipeline, {side, side, 1}, groups, 1);
             direct.dispatch(pipeline, {groups, 1, 0}, 1, 1);
         }, [&](const float* got) { return is_sum_of(*got, x); });
}
