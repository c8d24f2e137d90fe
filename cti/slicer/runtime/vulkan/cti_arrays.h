// The device's copies of the host's arrays.
//
// Code keeps using the host's pointers. An array is copied to the device when a kernel first needs
// it, and back when the host looks at it or the outermost control function returns.
#ifndef CTI_ARRAYS_H
#define CTI_ARRAYS_H

#include <functional>
#include <memory>
#include <type_traits>

#include "cti_common.h"

namespace cti::vulkan {

using namespace common;

using Address = uint64_t;
struct Buffer;
class Queue;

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

template <class Range> class Fetching;

class Arrays : public Times
{
public:
    Arrays();
    Arrays(const Arrays& other);  // A copy has the settings, and no data.
    Arrays& operator=(const Arrays&) { return *this; }
    ~Arrays();

    // An index or a part of a name, before the first kernel. CTI_VULKAN_DEVICE is the default.
    void choose(const std::string& device);
    std::string name();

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
    // For a range-based `for` whose body runs kernels: each item is read when its turn comes.
    template <class Range> Fetching<Range> each(Range&& range)
    {
        return {*this, std::forward<Range>(range)};
    }

protected:
    Queue& queue();
    Address null_address();

private:
    friend class Algorithms;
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

    bool find_array(Extent& extent) const;
    bool is_known(const void* pointer) const;
    Place place(Extent extent, bool writes, size_t filled_bytes = SIZE_MAX);
    Address address(Extent extent, bool writes);
    Address address_of_nothing();
    void fetch(Extent extent, bool drops);
    void forget(Extent extent);
    void end_call(bool has_failed);
    uint32_t shrink(Extent vector, size_t item_bytes, const Buffer* counter);

    std::string wanted_;
    std::unique_ptr<Queue> queue_;
    std::vector<Source> shared_, kept_;
    std::vector<Copy> copies_;
    const Buffer* nothing_ = nullptr;
    unsigned depth_ = 0, calls_ = 0;
};

template <class Range> class Fetching
{
public:
    struct Iterator {
        Arrays& arrays;
        decltype(std::begin(std::declval<Range&>())) at;

        auto operator*() const { return arrays.read(*at); }
        void operator++() { ++at; }
        bool operator!=(const Iterator& other) const { return at != other.at; }
    };
    Iterator begin() { return {arrays, std::begin(range)}; }
    Iterator end() { return {arrays, std::end(range)}; }

    Arrays& arrays;
    Range range;
};

// The life of a control function. The outermost brings back all that the kernels wrote.
class Call
{
public:
    Call(Arrays& arrays, const char* name);
    ~Call() noexcept(false);

private:
    Arrays& arrays_;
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
    template <class T> Local(Arrays& arrays, const T& data)
        : arrays_(arrays), place_(arrays.shared_.size())
    {
        arrays.share(data);
    }

    ~Local()
    {
        arrays_.forget(arrays_.shared_[place_]());
        arrays_.shared_.resize(place_);
    }

private:
    Arrays& arrays_;
    size_t place_;
};

}  // namespace cti::vulkan

#endif
