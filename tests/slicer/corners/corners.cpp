#include "corners.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#define WIDTH 40
#define SQUARE(x) ((x) * (x))

using namespace cti;

namespace {

const float PI = 3.14159265f;
const int PRIMES[2][3] = {{2, 3, 5}, {7, 11}};
const float3 LIGHT = normalize(float3(1, 2, 2));
const int ROUNDS = 3;

template <class T>
T mix(T a, T b) { return a + b / 2; }

int total(const int* values, int count)
{
    int sum = 0;
    while (count-- > 0)
        sum += values[count];
    return sum;
}

int walk(const int* first, const int* last)
{
    int sum = int(last - first);
    for (; first < last; ++first)
        sum += *first;
    return sum;
}

void split(int value, int& high, int* low = nullptr)
{
    high = value / 7;
    if (low)
        *low = value % 7;
}

void bump(double& value) { value += 1; }

void stir(int* first, int* second) { *first += 1, *second *= 2; }

double overwrite(const double& seen, double* place) { *place = 7; return seen; }

int advance(int& count) { return count++; }

const int& twice_at(const int* values, int k) { return values[k - k]; }

int classify(int value)
{
    int result = 0;
    switch (value & 7) {
    case 0:
    case 1:
        int one;
        result = 10;  // Falls through.
    case 2:
        one = 1;
        result += one;
        break;
    case 3:
        if (value > 0)
            break;
        result = -1;
        break;
    default: return 99;
    }
    return result;
}

template <class T>
void evaluate(T x, T* out)
{
    const T unit = x / 21, size = std::abs(x) + T(0.01);
    const T results[] = {
        std::sin(x * 9), std::cos(x * 9), std::tan(unit), std::asin(unit), std::acos(unit), std::atan(x),
        std::atan2(x, unit - T(0.3)), std::exp(x), std::exp2(x), std::expm1(unit / 50), std::log(size),
        std::log2(size), std::log10(size), std::log1p(size / 100), std::pow(size, unit), std::pow(x, T(3)),
        std::cbrt(x), std::hypot(x, unit), std::sinh(x), std::cosh(x), std::tanh(x * 9), std::asinh(x),
        std::acosh(size + 1), std::atanh(unit), std::erf(x / 5), std::erfc(x / 5), std::fmod(x, T(0.7)),
        std::round(x), std::trunc(x), std::rint(x), std::copysign(size, -x), std::ldexp(x, 5)};
    for (int k = 0; k < 32; ++k)
        out[k] = results[k];
}

}  // namespace

namespace lab {

void Corners::kernel1D_Language(int n, const int* input, double* output)
{
    for (int i = n - 1; i >= 0; --i) {
        const int x = input[i];
        double* out = output + i * WIDTH;
        out[0] = x % 5 + x / 3 + (x >> 1);
        out[1] = x != 0 ? 1000 / x + 1000 % x : -1;
        uint8_t byte = uint8_t(x);
        byte += 200;
        int truncated = x;
        truncated *= 0.3f;
        out[2] = byte + truncated + int8_t(x * 9);
        out[3] = double((uint64_t(x) * 0x9E3779B97F4A7C15ull) >> 40);
        int local[4] = {x, 2}, high, low;
        local[x & 3] += 5;
        out[4] = total(local, 4) + total(local + 1, 2) + total(PRIMES[1], 3) + total(input, i < 3 ? i : 3);
        split(x, high, &low);
        split(low, local[i & 3]);
        out[5] = high * 100 + low + local[i & 3];
        out[6] = classify(x);
        out[7] = mix(x, 5) + mix(0.5f, float(x)) + SQUARE(x + 1) * PI;
        Random random(i + m_seed);
        out[8] = random.next();
        out[9] = random.next();
        const Mixed& mixed = m_mixed[i % m_mixed.size()];
        Mixed fresh;
        fresh.is_on = x > 0;
        out[10] = mixed.is_on * mixed.weight + mixed.tag[i % 3] + int(mixed.kind) + mixed.in + mixed.sample;
        out[11] = fresh.is_on + fresh.tag[2] + (fresh.kind == Kind::odd);
        float3 v(x, 1, i);
        v[i % 3] += 2;
        v = -v * 0.5f + LIGHT;
        out[12] = v[(i + 1) % 3] + length(cross(v, LIGHT)) + int3(v).x;
        Pair pair = Pair{x, i} + Pair{1, 2};
        pair *= 3;
        out[13] = pair.key - pair.place;
        out[14] = walk(input + i, input + std::min(i + 3, n));
        out[15] = 0;
        bump(out[15]);
        for (float weight : m_weights)
            out[15] += weight * x;
        std::swap(high, low);
        const auto twice = [&](int value) { return 2 * value + high; };
        out[16] = twice(x) + as_uint(float(x)) % 1000 + __builtin_popcount(x);
        int steps = 0;
        do {
            if (++steps == 2)
                continue;
            low += steps;
        } while (steps < (x & 3));
        out[17] = low + std::max({x, 3, high}) + PRIMES[i & 1][i % 3];
        bool flag = x;
        flag &= i > 2;
        out[18] = flag + !flag * 2 + (std::numeric_limits<float>::infinity() > x) + std::isnan(v.x);
        float4x4 matrix;
        matrix(i & 3, 1) = float(x);
        out[19] = (transpose(matrix) * matrix * float4(1, 2, 3, 4)).y;
        unsigned countdown = 0;
        for (unsigned k = 4; k > 0; k--)
            countdown = countdown * 3 + k;
        for (int k = 1; k < 20; k *= 2)
            countdown += k;
        out[22] = (pair + pair).key + Mixed().tag[i % 3];
        out[23] = reinterpret_cast<const int16_t*>(input)[2 * i + 1] + (x > 0 ? input : input + i)[0];
        float pairs[2] = {1, 2};
        int next = 0;
        const float& front = pairs[0];
        pairs[next++] += 0.5 * x;
        out[24] = front + next;
        int both[2] = {x, 1}, calls = 0;
        const int& watched = calls;
        stir(both + i % 2, both);
        pair.absorb(pair);
        out[25] = both[0] * 1000 + both[1] + pair.place;
        out[26] = 0;
        out[27] = overwrite(out[26], out + 26) + twice_at(input + i, advance(calls));
        out[28] = watched;
        int8_t small = int8_t(x);
        small <<= i % 12, byte >>= i % 12;
        out[29] = small * 1000 + byte;
        int chosen = 0, marks[3] = {2, 0, 1};
        const bool is_early = x > 0 && chosen++ < 3;
        chosen += x > 9 || (marks[i % 3] += 3) > 4 ? 2 : 4;
        out[30] = (x & 1 ? next++ : next--) + is_early;
        out[31] = chosen + 10 * next + 100 * marks[i % 3];
        int order[4] = {3, 2, 0, 1}, left = x & 1, right = 3;
        std::swap(order[left++], order[right--]);
        std::swap(order[0], order[order[0]]);
        out[32] = order[0] + 4 * order[1] + 16 * order[2] + 64 * left + 256 * right;
        const auto early = [=](float scale) { return scale * left; };
        const auto fetch = [&](int at) {
            ++left;
            return at < n ? input[at] + early(0.5f) : 0;
        };
        left += 5;
        out[33] = fetch(i + 1) + early(x);
        std::array<int, 3> filled;
        filled.fill(left);
        out[34] = filled[i % 3];
        out[20] = out[21] = countdown + 1e-7 + Gain();
    }
}

void Corners::kernel1D_Functions(int n, float* narrow, double* wide)
{
    for (int i = 0; i < n; i++) {
        const float x = float(i % 161 - 80) / 4;
        evaluate(x, narrow + 32 * i);
        evaluate(double(x), &wide[32 * i]);
    }
}

void Corners::kernel1D_Stages(int n, const int* input, double* output, float& mean)
{
    if (n < 2)
        return;
    int i, doubled;
    float table[3];
    for (int k = 0; k < 3; ++k)
        table[k] = float(k + input[0]);
    const int first = input[1];
    float sum = 0;
    n -= 1;
    for (i = 1; i <= n; i += 2) {
        doubled = 2 * input[i] - first;
        if (doubled == 0)
            continue;
        output[i + 8] = table[i % 3] * doubled;
        sum = sum + 0.5 * doubled;
        Note(doubled);
        if (i % 3 && doubled > m_range.high)
            m_range.high = doubled;
        m_any = m_any || doubled > 90;
        m_all &= doubled > -500;
        m_bits |= 1u << (doubled & 31);
        m_total += unsigned(doubled);
        m_bins[doubled & 3] -= 0.25f;
        if (i == 13)
            m_chosen = {doubled, i};
    }
    mean = sum / n + m_chosen.key * m_chosen.place;
    for (size_t k = 0; k < m_sums.size(); ++k)
        m_sums[k] = sum;
}

void Corners::kernel2D_Triangle(int n, double* output)
{
    for (int y = 0; y < std::min(n, 70); ++y) {
        const int last = mix(y, 0);
        if (last % 5 == 4)
            continue;
        for (int x = 0; x <= last; ++x)
            output[(x + y) % 8] += 1;
    }
}

void Base::kernel1D_Scale(int n, float* data, float by)
{
    for (int i = 3; i < n; ++i) {
        const int at = n - 1 - i;
        if (i % 7 == 0) {
            data[at] = 5;
            continue;
        }
        if (data[at] > 40)
            data[at] -= by;
        else
            data[at] = data[at] * by * Gain() - 1;
    }
    ++m_steps;
}

void Corners::kernel1D_Pairs(const std::vector<float>& from)
{
    m_pairs.clear();
    for (size_t i = 0; i < from.size(); ++i)
        if (int(from[i]) % 3)
            m_pairs.push_back({int(i * 7919 % 100003), int(from[i])});
}

void Corners::kernel1D_Count(const float* data, const float* end, int* count)
{
    for (int i = 0; i < end - data; ++i) {
        int k = 0;
        while (k < std::min(int(end - data), 9) && data[k] <= end[-1 - i])
            ++k;
        *count += k + (data[i] > 0);
    }
}

void Corners::kernel1D_Limits(int n, double* output)
{
    for (size_t i = 0; i + 1 < size_t(n); ++i)
        output[i + 8] += 1;
    for (int64_t i = int64_t(1) << 33; i < (int64_t(1) << 33) + n; ++i)
        output[i - (int64_t(1) << 33)] += double(i >> 30);
    for (int i = 0; i < n; ++i)
        if (output[i + 8] > 1e30)
            output[-100000000] += i;
}

void Corners::kernel1D_Far(int n, const int* input, const int* absent, double* output)
{
    for (int i = INT_MAX - n; i < INT_MAX; ++i)
        output[INT_MAX - 1 - i] += i;
    for (int i = 0; i < n; ++i) {
        double sum = output[i];
        if (absent)
            sum += absent[0];
        output[i] = sum;
    }
    for (int i = INT_MAX - n; i < INT_MAX; ++i)
        for (int k = 0; k < (i & 3); ++k)
            output[n + (INT_MAX - 1 - i)] += k;
    for (int64_t at = -(int64_t(n) << 32); at < 0; at += int64_t(1) << 32)
        output[3 * n + (at >> 32)] += double(at);
    for (size_t i = n; i-- > 0;) {
        int sum = absent ? absent[n / 2] : input[i];
        for (unsigned k = 3; k--;)
            for (int j = 3; --j >= 1;)
                sum = 2 * sum + k * j;
        int left = 3;
        for (int& k = left; k-- > 0;)
            sum += k;
        for (int& k = left; k < 2; ++k)
            sum += k;
        sum += 5 * left;
        std::pair<int, float> entry(sum, 0.5), other;
        if (sum > 0)
            other = std::make_pair(1, entry.second);
        m_entries[i] = {entry.first + other.first, other.second};
        output[3 * n + (unsigned(i) * 2654435761u >> 22) % n] += 1;
    }
}

void Corners::kernel2D_Grid(Shape shape, const int* input, double* output)
{
    for (unsigned y = 2; y < unsigned(shape.rows); ++y)
        for (size_t x = 1; x < size_t(shape.columns); ++x) {
            const size_t at = y * shape.columns + x, above = at - shape.columns;
            m_total += unsigned(input[at] * input[above]);
            output[at] = input[at] - 2 * input[above - 1] + 4 * input[above - shape.columns];
        }
}

void Corners::kernel1D_Lent(int n, float* sums)
{
    const float before = m_sums[0];
    for (int i = 0; i < n; ++i)
        sums[i] += 1;
    m_bins[0] += before;
}

void Corners::Language(int n, const int* __restrict input, double* output) { kernel1D_Language(n, input, output); }
void Corners::Functions(int n, float* narrow, double* wide) { kernel1D_Functions(n, narrow, wide); }

float Corners::Stages(int n, const int* input, double* output)
{
    float mean = -1;
    std::fill(output, output + n + 8, 0.0);
    kernel1D_Stages(n, input, output, mean);
    this->kernel2D_Triangle(n, output);
    m_watched = output;
    mean += Watched();
    kernel1D_Limits(n, output);
    const struct { const double* values; } view = {output};
    return mean + m_range.low + view.values[0];
}

void Corners::Edges(int n, const int* input, const int* absent, double* output)
{
    m_entries.resize(n);
    kernel1D_Far(n, input, absent, output);
    kernel2D_Grid({n / 37, 37}, input, output + 4 * n);
    std::vector<float> steps(6, 1.0f);
    for (const float step : steps)
        kernel1D_Scale(6, steps.data(), step + 1);
    m_bins[1] += steps[0];
}

void Base::Host(int n, float* data) { kernel1D_Scale(n, data); }

void Corners::Host(int n, float* data)
{
    Base::Host(n, data);
    std::vector<float> front(data, data + n), back(n, 1.0f);
    for (m_steps = 0; Steps() < ROUNDS;) {
        kernel1D_Scale(n, front.data(), 0.5f);
        std::swap(front, back);
        if (n > 0)
            front[0] += total(PRIMES[0], 2);
    }
    int count = 0;
    kernel1D_Count(&front[0], front.data() + n, &count);
    kernel1D_Pairs(back);
    std::sort(m_pairs.begin(), m_pairs.end());
    m_sums.resize(n + 1);
    std::partial_sum(back.begin(), back.end(), m_sums.begin() + 1);
    std::copy(front.begin(), front.end(), data);
    for (float& bin : m_bins) {
        kernel1D_Lent(n, m_sums.data());
        FirstSum() = bin;
        bin += sizeof R"(a
    b)";
    }
    std::sort(data, data + n, [](const float& a, const float& b) { return a > b; });
    if (n > 1) {
        std::memset(data + 1, 0, sizeof(float));
        *data += count;
    }
}

}  // namespace lab
