// Inputs, checks and interleaved timings, for both targets' programs.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

using Timer = std::function<double()>;

inline std::vector<float> drawn(size_t count, unsigned seed)
{
    std::vector<float> numbers(count);
    for (float& number : numbers)
        number = float((seed = seed * 1664525u + 1013904223u) >> 8) / (1 << 24);
    return numbers;
}

inline void require(bool holds, const char* what)
{
    if (!holds) {
        std::fprintf(stderr, "%s gives wrong results\n", what);
        std::exit(1);
    }
}

inline bool is_close(float a, float b) { return std::fabs(a - b) <= 1e-5f * std::fabs(b); }

inline bool are_close(const float* got, const std::vector<float>& wanted)
{
    return std::equal(wanted.begin(), wanted.end(), got, is_close);
}

inline bool is_sum_of(float got, const std::vector<float>& terms)
{
    const double wanted = std::accumulate(terms.begin(), terms.end(), 0.0);
    return std::fabs(got - wanted) <= 1e-3 * wanted;
}

inline Timer on_the_clock(std::function<void()> call)
{
    return [call] {
        const auto start = std::chrono::steady_clock::now();
        call();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
}

inline double median(std::vector<double> values)
{
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

// Prints both medians, and the median and quartiles of first / second. A round's order is random.
inline void compare(const char* what, int rounds, Timer first, Timer second)
{
    std::vector<double> a, b, ratios;
    std::random_device coin;
    for (int round = 0; round < rounds; round++) {
        const bool first_leads = coin() % 2;
        (first_leads ? a : b).push_back((first_leads ? first : second)());
        (first_leads ? b : a).push_back((first_leads ? second : first)());
        ratios.push_back(a.back() / b.back());
    }
    std::sort(ratios.begin(), ratios.end());
    std::printf("%-52s %9.4f ms %9.4f ms   %.2f (%.2f-%.2f), of the fastest %.2f\n", what,
                1e3 * median(a), 1e3 * median(b), median(ratios), ratios[rounds / 4],
                ratios[3 * rounds / 4],
                *std::min_element(a.begin(), a.end()) / *std::min_element(b.begin(), b.end()));
    std::fflush(stdout);
}
