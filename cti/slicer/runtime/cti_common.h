// What the runtimes of all targets share.
#ifndef CTI_COMMON_H
#define CTI_COMMON_H

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

// Not in cti itself, which a class may be `using` for its vector types.
namespace cti::common {

enum Activity { in_kernels, to_device, from_device, in_all_else };
using Milliseconds = std::array<double, 4>;

inline double now_milliseconds()
{
    const auto time = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(time).count();
}

// How long the last call of each control function took.
class Times
{
public:
    void times(const char* function, float milliseconds[4]) const
    {
        const auto found = last_.find(function);
        for (int k = 0; k < 4; ++k)
            milliseconds[k] = found == last_.end() ? 0.0f : float(found->second[k]);
    }

protected:
    void record(const char* function, Milliseconds spent, double started)
    {
        const double known = spent[in_kernels] + spent[to_device] + spent[from_device];
        spent[in_all_else] = std::max(now_milliseconds() - started - known, 0.0);
        last_[function] = spent;
    }

private:
    std::map<std::string, Milliseconds> last_;
};

// The iterations of nested loops. 0 if there are too many to make room for on the off chance.
inline size_t product(std::initializer_list<int64_t> factors)
{
    double result = 1;
    for (const int64_t factor : factors)
        result *= double(std::max<int64_t>(factor, 0));
    return result <= double(1 << 28) ? size_t(result) : 0;
}

inline void check_room(const char* vector, size_t count, size_t capacity)
{
    if (count > capacity)
        throw std::length_error(std::string(vector) + " has room for " + std::to_string(capacity) +
                                " items, and a kernel made it " + std::to_string(count) +
                                " long. Call reserve() on it before the kernel.");
}

}  // namespace cti::common

#endif
