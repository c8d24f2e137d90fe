// Copies, fills, sorts and scans. They mean what they do in the standard library, and run on the
// device if the arrays may be there.
#ifndef CTI_ALGORITHMS_H
#define CTI_ALGORITHMS_H

#include "cti_device.h"

namespace cti::vulkan {

class Algorithms
{
public:
    explicit Algorithms(Device& device) : device_(device) {}

    void* memcpy(void* to, const void* from, size_t bytes) { return memmove(to, from, bytes); }
    void* memmove(void* to, const void* from, size_t bytes);
    void* memset(void* to, int byte, size_t bytes);

    template <class In, class Out> Out copy(In first, In last, Out to)
    {
        return copy_n(first, last - first, to);
    }

    template <class In, class Count, class Out> Out copy_n(In first, Count count, Out to)
    {
        memmove(start(to), start(first), size_t(count) * sizeof *first);
        return to + count;
    }

    template <class Out, class T> void fill(Out first, Out last, const T& value)
    {
        fill_n(first, last - first, value);
    }

    template <class Out, class Count, class T> Out fill_n(Out first, Count count, const T& value)
    {
        const std::decay_t<decltype(*first)> item = value;
        if (!fill_words(start(first), size_t(count) * sizeof item, &item, sizeof item))
            std::fill_n(device_.write(first), count, item);
        return first + count;
    }

    template <class At, class... Order>
    void sort(const Shader& shader, At first, At last, Order... order)
    {
        if (!sort_items(shader, start(first), size_t(last - first), sizeof *first))
            std::stable_sort(device_.write(first), last, order...);
    }

    template <class... All> void stable_sort(const Shader& shader, All... all)
    {
        sort(shader, all...);
    }

    template <class In, class Out, class T, class... Plus>
    Out exclusive_scan(const Shader& shader, In first, In last, Out to, T initial, Plus...)
    {
        return scan(shader, first, last, to, initial, false);
    }

    template <class In, class Out, class Plus = int, class T = int>
    Out inclusive_scan(const Shader& shader, In first, In last, Out to, Plus = {}, T initial = {})
    {
        return scan(shader, first, last, to, initial, true);
    }

    template <class... All> auto partial_sum(const Shader& shader, All... all)
    {
        return inclusive_scan(shader, all...);
    }

private:
    template <class At> static char* start(At at) { return const_cast<char*>(extent_of(at).start); }

    template <class In, class Out, class T>
    Out scan(const Shader& shader, In first, In last, Out to, T initial, bool is_inclusive)
    {
        auto sum = std::decay_t<decltype(*first)>(initial);
        const size_t count = size_t(last - first);
        if (scan_items(shader, start(first), start(to), count, &sum, sizeof sum, is_inclusive))
            return to + count;
        for (device_.read(first), device_.write(to); first != last; ++first, ++to) {
            const auto before = sum;
            sum += *first;
            *to = is_inclusive ? sum : before;
        }
        return to;
    }

    bool fill_words(void* to, size_t bytes, const void* item, size_t item_bytes);
    bool sort_items(const Shader& shader, void* first, size_t count, size_t item_bytes);
    bool scan_items(const Shader& shader, const void* from, void* to, size_t count,
                    const void* initial, size_t item_bytes, bool is_inclusive);

    Device& device_;
};

}  // namespace cti::vulkan

#endif
