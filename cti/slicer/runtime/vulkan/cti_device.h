// A Vulkan device that holds copies of the host's arrays.
//
// Code keeps using the host's pointers. An array is copied to the device when a kernel first needs
// it, and back when the host looks at it or the outermost control function returns.
#ifndef CTI_DEVICE_H
#define CTI_DEVICE_H

#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <type_traits>

#include "cti_common.h"

namespace cti {

using Address = uint64_t;
struct Buffer;
class Arguments;
class Queue;

Address address_of(const Buffer* buffer);

struct Shader {
    const char* name;
    const uint32_t* code;
    size_t bytes;
};

// How many iterations a dispatch has, the innermost loop first. A wrong count only costs time.
struct Shape {
    int64_t counts[3];
    int depth;
    bool is_batched = false, is_reducing = false;

    // `idle` threads come before the first iteration.
    Shape batched(int idle = 0) const
    {
        return {
            {counts[0] + idle * (counts[0] > 0), counts[1], counts[2]}, depth, true, is_reducing};
    }

    Shape reducing() const { return {{counts[0], counts[1], counts[2]}, depth, is_batched, true}; }
};

constexpr int64_t unknown_count = INT64_MIN;
constexpr Shape one_thread{{1, 1, 1}, 0}, one_group{{1, 1, 1}, 1};
inline Shape loops(int64_t x) { return {{x, 1, 1}, 1}; }
inline Shape loops(int64_t y, int64_t x) { return {{x, y, 1}, 2}; }
inline Shape loops(int64_t z, int64_t y, int64_t x) { return {{x, y, z}, 3}; }

// Some of the host's memory. That of a pointer has no length: it stands for the array around it.
struct Extent {
    const char* start;
    size_t bytes;
    bool is_pointer = false;
};

template <class T> struct is_pointer : std::is_pointer<T> {};
template <class T> struct is_pointer<T* __restrict> : std::true_type {};

template <class T, class = void> struct is_iterator : is_pointer<T> {};
template <class T> struct is_iterator<
    T, std::void_t<typename T::iterator_category, decltype(std::declval<T>().base() + 0)>>
    : std::is_pointer<std::decay_t<decltype(std::declval<T>().base())>> {};

template <class T> Extent extent_of(const T& data)
{
    if constexpr (is_pointer<T>::value)
        return {reinterpret_cast<const char*>(data), 0, true};
    else if constexpr (is_iterator<T>::value)
        return extent_of(data.base());
    else
        return {reinterpret_cast<const char*>(std::addressof(data)), sizeof data};
}

template <class T, class = std::enable_if_t<!std::is_same_v<T, bool>>>
Extent extent_of(const std::vector<T>& data)
{
    return {reinterpret_cast<const char*>(data.data()), data.size() * sizeof(T)};
}

class Device : public Times
{
public:
    Device();
    Device(const Device& other);  // A copy has the settings, and no data.
    Device& operator=(const Device&) { return *this; }
    ~Device();

    // An index or a part of a name, before the first kernel. CTI_VULKAN_DEVICE is the default.
    void choose(const std::string& device);
    std::string name();
    // The threads in a group, and the iterations that each runs side by side in a short loop body.
    // CTI_GROUP_SIZE and CTI_ITEMS in the environment are the defaults.
    void set_group_size(uint32_t threads);
    void set_items(uint32_t iterations);

    // Leaves an array on the device between calls. The host must then go through read() or write().
    template <class T> void keep(const T* first, size_t count)
    {
        kept_.push_back(fixed(first, count));
    }
    template <class T> void keep(const std::vector<T>& data) { kept_.push_back(following(data)); }

    // Tells the size of an array, until the control function returns.
    template <class T> void share(const T* first, size_t count)
    {
        shared_.push_back(fixed(first, count));
    }
    template <class T> void share(const T& data) { shared_.push_back(following(data)); }

    // The data, up to date on the host. After write(), the device will take them anew.
    template <class T> T&& read(T&& data)
    {
        return fetch(extent_of(data), false), std::forward<T>(data);
    }
    template <class T> T&& write(T&& data)
    {
        return fetch(extent_of(data), true), std::forward<T>(data);
    }
    void read_all() { fetch({nullptr, SIZE_MAX}, false); }
    void write_all() { fetch({nullptr, SIZE_MAX}, true); }

    void run(const Shader& shader, uint32_t stage, const Arguments& arguments, const Shape& shape);

    // These mean what they do in the standard library, and run on the device if the arrays may be
    // there.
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
            std::fill_n(write(first), count, item);
        return first + count;
    }

    template <class At, class... Order>
    void sort(const Shader& shader, At first, At last, Order... order)
    {
        if (!sort_items(shader, start(first), size_t(last - first), sizeof *first))
            std::stable_sort(write(first), last, order...);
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
    friend class Arguments;
    friend class Call;
    friend class Local;
    template <class T> friend class Growth;

    using Source = std::function<Extent()>;
    struct Copy {
        Extent host;
        const Buffer* buffer;
        bool is_newer;
    };
    struct Place {
        const Buffer* buffer;
        size_t offset;
    };

    template <class T> static Source fixed(const T* first, size_t count)
    {
        const Extent extent{reinterpret_cast<const char*>(first), first ? count * sizeof(T) : 0};
        return [extent] { return extent; };
    }

    // A vector may move or grow.
    template <class T> static Source following(const T& data)
    {
        return [&data] { return extent_of(data); };
    }

    template <class At> static char* start(At at) { return const_cast<char*>(extent_of(at).start); }

    template <class In, class Out, class T>
    Out scan(const Shader& shader, In first, In last, Out to, T initial, bool is_inclusive)
    {
        auto sum = std::decay_t<decltype(*first)>(initial);
        const size_t count = size_t(last - first);
        if (scan_items(shader, start(first), start(to), count, &sum, sizeof sum, is_inclusive))
            return to + count;
        for (read(first), write(to); first != last; ++first, ++to) {
            const auto before = sum;
            sum += *first;
            *to = is_inclusive ? sum : before;
        }
        return to;
    }

    Queue& queue();
    bool find_array(Extent& extent) const;
    bool is_known(const void* pointer) const;
    Place place(Extent extent, bool writes, size_t filled_bytes = SIZE_MAX);
    Address address(Extent extent, bool writes);
    void fetch(Extent extent, bool drops);
    void forget(Extent extent);
    void end_call(bool has_failed);
    uint32_t shrink(Extent vector, size_t item_bytes, const Buffer* counter);
    bool fill_words(void* to, size_t bytes, const void* item, size_t item_bytes);
    bool sort_items(const Shader& shader, void* first, size_t count, size_t item_bytes);
    bool scan_items(const Shader& shader, const void* from, void* to, size_t count,
                    const void* initial, size_t item_bytes, bool is_inclusive);

    std::string wanted_;
    uint32_t group_size_, items_;
    std::unique_ptr<Queue> queue_;
    std::vector<Source> shared_, kept_;
    std::vector<Copy> copies_;
    const Buffer* nothing_ = nullptr;
    unsigned depth_ = 0, calls_ = 0;
};

// A kernel's arguments, in the order of its `Arguments` block.
class Arguments
{
public:
    explicit Arguments(Device& device) : device_(device) {}
    Arguments(const Arguments&) = delete;
    ~Arguments();

    template <class T> void value(const T& data) { append(&data, sizeof data); }
    // The address of a pointer's, a vector's or a variable's data.
    template <class T> void read(const T& data) { value(device_.address(extent_of(data), false)); }
    template <class T> void written(const T& data)
    {
        value(device_.address(extent_of(data), true));
    }
    // The address of memory that lasts as long as these arguments.
    template <class T> void copy(const T& data) { scratch(sizeof data, &device_.read(data)); }
    const Buffer* scratch(size_t bytes, const void* initial = nullptr);
    void partial_results(size_t bytes_each);

private:
    friend class Device;
    void append(const void* data, size_t bytes);

    Device& device_;
    std::vector<char> bytes_;
    std::vector<const Buffer*> buffers_;
};

// The life of a control function. The outermost brings back all that the kernels wrote.
class Call
{
public:
    Call(Device& device, const char* name);
    ~Call() noexcept(false);

private:
    Device& device_;
    const char* name_;
    size_t shared_before_;
    int exceptions_;
    double started_ = now_milliseconds();
    Milliseconds before_{};
};

// Shares a local variable. When that goes, so does its copy, unread.
class Local
{
public:
    template <class T> Local(Device& device, const T& data)
        : device_(device), place_(device.shared_.size())
    {
        device.share(data);
    }

    ~Local()
    {
        device_.forget(device_.shared_[place_]());
        device_.shared_.resize(place_);
    }

private:
    Device& device_;
    size_t place_;
};

// A kernel cannot allocate, so a vector gets room before it, and its true size after it.
template <class T> class Growth
{
public:
    Growth(Device& device, std::vector<T>& vector, size_t expected)
        : device_(device), vector_(device.write(vector)), memory_(device)
    {
        const auto count = uint32_t(vector.size());
        counter_ = memory_.scratch(sizeof count, &count);
        vector.reserve(std::max(vector.capacity(), count + expected));
        vector.resize(vector.capacity());
        device.place(extent_of(vector), true, count * sizeof(T));
    }

    Address count() const { return address_of(counter_); }
    uint32_t capacity() const { return uint32_t(vector_.size()); }

    void finish(const char* name)
    {
        const uint32_t count = device_.shrink(extent_of(vector_), sizeof(T), counter_);
        check_room(name, count, vector_.size());
        vector_.resize(count);
    }

private:
    Device& device_;
    std::vector<T>& vector_;
    Arguments memory_;
    const Buffer* counter_;
};

}  // namespace cti

#endif
