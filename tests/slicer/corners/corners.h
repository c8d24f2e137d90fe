// The corners of C++ that differ from GLSL and ISPC.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "cti_math.h"

// The runtime's own names must not clash with it under `using namespace cti`.
struct Shape {
    int rows, columns;
};

namespace lab {

enum class Kind : uint8_t { plain, odd = 3, rare };

struct Mixed {
    bool is_on = true;
    double weight = 0.5;
    uint8_t tag[3] = {1, 2, 3};
    Kind kind = Kind::odd;
    alignas(16) float in = 2;
    int16_t sample = -4;
};

struct Random {
    uint32_t state;
    explicit Random(uint32_t seed) : state(seed * 747796405u + 1) {}
    float next()
    {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        return (state >> 8) / 16777216.0f;
    }
};

struct Pair {
    int key, place;
    bool operator<(const Pair& other) const { return key < other.key; }
    Pair operator+(const Pair& other) const { return {key + other.key, place - other.place}; }
    void absorb(const Pair& other) { key += other.key, place += other.key; }
    Pair& operator*=(int factor) { key *= factor; return *this; }
};

class Base {
public:
    virtual ~Base() = default;
    virtual void Host(int n, float* data [[size("n")]]);

protected:
    virtual float Gain() const { return 1; }
    void kernel1D_Scale(int n, float* data, float by = 3);
    int m_steps = 0;
};

class Corners : public Base {
public:
    explicit Corners(int seed = 7) : m_mixed(50), m_seed(seed) {}

    virtual void Language(int n, const int* input [[size("n")]], double* output [[size("n", "40")]]);
    virtual void Functions(int n, float* narrow [[size("32 * n")]], double* wide [[size("32 * n")]]);
    virtual float Stages(int n, const int* input [[size("n")]], double* output [[size("n + 8")]]);
    void Host(int n, float* data [[size("n")]]) override;
    virtual void Edges(int n, const int* input [[size("n")]], const int* absent [[size("n")]],
                       double* output [[size("n", "8")]]);

    std::vector<Mixed> m_mixed;
    std::vector<Pair> m_pairs;
    std::vector<float> m_sums;
    std::vector<std::pair<int, float>> m_entries;
    struct { int low, high; } m_range = {0, 0};
    bool m_any = false, m_all = true;
    uint32_t m_bits = 0;
    uint64_t m_total = 0;
    float m_bins[4] = {};

private:
    float Gain() const override { return 2; }
    void Note(int value) { m_range.low = std::min(m_range.low, value); }
    float& FirstSum() { return m_sums[0]; }
    double Watched() const { return m_watched[1]; }
    int Steps() const { return m_steps; }
    void kernel1D_Language(int n, const int* input, double* output);
    void kernel1D_Functions(int n, float* narrow, double* wide);
    void kernel1D_Stages(int n, const int* input, double* output, float& mean);
    void kernel2D_Triangle(int n, double* output);
    void kernel1D_Limits(int n, double* output);
    void kernel1D_Far(int n, const int* input, const int* absent, double* output);
    void kernel2D_Grid(Shape shape, const int* input, double* output);
    void kernel1D_Lent(int n, float* sums);
    void kernel1D_Pairs(const std::vector<float>& from);
    void kernel1D_Count(const float* data, const float* end, int* count);

    int m_seed;
    const double* m_watched = nullptr;
    Pair m_chosen = {0, 0};
    std::array<float, 3> m_weights = {{0.25f, 0.5f, 0.25f}};
};

}  // namespace lab
