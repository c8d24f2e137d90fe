// Generated ISPC against g++ -O2 and against direct.ispc, on one thread.
#include "kernels_ispc.h"
#include "timing.h"

#include <string>

extern "C" {
void direct_map(int n, float a, const float* x, const float* y, float* out);
void direct_stencil(int w, int h, const float* in, float* out);
float direct_sum(int n, const float* x);
}

const int ROUNDS = 41;

static void mandelbrot(Kernels& original, Kernels& generated)
{
    const int w = 768, h = 512, most = 256;
    std::vector<int> wanted(w * h), got(w * h);
    std::printf("%-52s %12s %12s   %s\n", "", "g++ -O2", "generated", "speedup");
    compare("Mandelbrot, 768 x 512, 256 iterations", 11,
            on_the_clock([&] { original.Mandelbrot(w, h, most, wanted.data()); }),
            on_the_clock([&] { generated.Mandelbrot(w, h, most, got.data()); }));
    require(got == wanted, "Mandelbrot");
}

// Both sides work on the same arrays, and a timing is that of `repeats` calls.
static void against_direct(Kernels& original, Kernels& generated, int side, int repeats)
{
    const int n = side * side;
    const auto x = drawn(n, 1), y = drawn(n, 2);
    std::vector<float> wanted(n), out(n);
    float sum = 0;
    auto both = [&](std::string what, std::function<void()> made, std::function<void()> direct,
                    std::function<bool()> is_right) {
        auto repeated = [=](std::function<void()> call) {
            return on_the_clock([=] { for (int i = 0; i < repeats; i++) call(); });
        };
        for (auto& call : {made, direct}) {
            out.assign(n, sum = 0);
            call();
            require(is_right(), what.c_str());
        }
        what += ", " + std::to_string(side) + " x " + std::to_string(side) + " floats, ";
        compare((what + std::to_string(repeats) + " calls").c_str(), ROUNDS, repeated(made),
                repeated(direct));
    };
    auto has_outputs = [&] { return are_close(out.data(), wanted); };

    original.Stencil(1, side, side, x.data(), wanted.data());
    both("Stencil", [&] { generated.Stencil(1, side, side, x.data(), out.data()); },
         [&] { direct_stencil(side, side, x.data(), out.data()); }, has_outputs);
    original.Map(1, n, 3, x.data(), y.data(), wanted.data());
    both("Map", [&] { generated.Map(1, n, 3, x.data(), y.data(), out.data()); },
         [&] { direct_map(n, 3, x.data(), y.data(), out.data()); }, has_outputs);
    both("Reduction", [&] { generated.Reduce(1, n, x.data()), sum = generated.m_sum; },
         [&] { sum = direct_sum(n, x.data()); }, [&] { return is_sum_of(sum, x); });
}

int main()
{
    Kernels original;
    auto generated = CreateKernels_ISPC();
    mandelbrot(original, *generated);
    std::printf("%-52s %12s %12s   %s\n", "", "generated", "direct", "ratio");
    against_direct(original, *generated, 180, 200); // In the level 2 cache.
    against_direct(original, *generated, 3000, 2);
}
