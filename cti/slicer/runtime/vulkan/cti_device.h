// Running kernels on a Vulkan device: their arguments, and how many threads they get.
#ifndef CTI_DEVICE_H
#define CTI_DEVICE_H

#include "cti_arrays.h"

namespace cti::vulkan {

class Arguments;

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
    int batched_axis = -1;
    bool is_reducing = false, waits = true;

    // A thread takes several iterations of the innermost loop, or of the one around it.
    // `idle` threads come before the first iteration.
    Shape batched(int idle = 0) const { return along(0, idle); }
    Shape batched_in_rows(int idle = 0) const { return along(1, idle); }
    Shape reducing() const
    {
        Shape made = *this;
        made.is_reducing = true;
        return made;
    }
    // It shares no memory with the dispatch before it, and so need not wait for that.
    Shape at_once() const
    {
        Shape made = *this;
        made.waits = false;
        return made;
    }

private:
    Shape along(int axis, int idle) const
    {
        Shape made = *this;
        made.batched_axis = axis;
        made.counts[0] += counts[0] > 0 ? idle : 0;
        return made;
    }
};
constexpr int64_t unknown_count = INT64_MIN;
constexpr Shape one_thread{{1, 1, 1}, 0}, one_group{{1, 1, 1}, 1};
inline Shape loops(int64_t x) { return {{x, 1, 1}, 1}; }
inline Shape loops(int64_t y, int64_t x) { return {{x, y, 1}, 2}; }
inline Shape loops(int64_t z, int64_t y, int64_t x) { return {{x, y, z}, 3}; }

class Device : public Arrays
{
public:
    Device();

    // The threads in a group, and the iterations that each runs side by side in a short loop body.
    // CTI_GROUP_SIZE and CTI_ITEMS in the environment are the defaults.
    void set_group_size(uint32_t threads);
    void set_items(uint32_t iterations);

    void run(const Shader& shader, uint32_t stage, const Arguments& arguments, const Shape& shape);

private:
    uint32_t group_size_, items_;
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
    friend class Algorithms;
    friend class Device;
    void append(const void* data, size_t bytes);

    Device& device_;
    std::vector<char> bytes_;
    std::vector<const Buffer*> buffers_;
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

}  // namespace cti::vulkan

#endif
