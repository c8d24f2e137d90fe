#include <cstdlib>

#include "cti_queue.h"

#ifndef CTI_GROUP_SIZE
#define CTI_GROUP_SIZE 256
#endif

namespace cti::vulkan {
namespace {

// Enough to fill a large GPU, and few enough for one group to fold their results quickly.
const uint32_t most_reducing_groups = 2048;

uint32_t setting(const char* name, uint32_t otherwise)
{
    const char* text = std::getenv(name);
    return text && *text ? uint32_t(std::atoi(text)) : otherwise;
}

// Of a group's threads, how many lie along x. A stencil's threads each walk down a column, so its
// groups are as wide as a row allows. Other groups are squarer, so that their threads branch alike.
uint32_t group_width(const Shape& shape, uint32_t threads)
{
    uint32_t width = shape.depth > 1 ? 32 : threads;
    while (shape.batched_axis == 1 && width < threads && width < shape.counts[0])
        width *= 2;
    return width;
}

}  // namespace

Address address_of(const Buffer* buffer) { return buffer->address; }

Device::Device()
{
    set_group_size(setting("CTI_GROUP_SIZE", CTI_GROUP_SIZE));
    set_items(setting("CTI_ITEMS", 4));
}

void Device::set_group_size(uint32_t threads)
{
    if (threads < 32 || threads & (threads - 1))
        throw std::invalid_argument("The group size is " + std::to_string(threads) +
                                    ". Make it a power of two from 32.");
    group_size_ = threads;
}

void Device::set_items(uint32_t iterations)
{
    if (iterations < 1 || iterations > 64)
        throw std::invalid_argument("A thread cannot run " + std::to_string(iterations) +
                                    " iterations at once. Choose 1 to 64.");
    items_ = iterations;
}

void Device::run(const Shader& shader, uint32_t stage, const Arguments& arguments,
                 const Shape& shape)
{
    const VkPhysicalDeviceLimits& limits = queue().properties().limits;
    if (group_size_ > limits.maxComputeWorkGroupInvocations)
        throw std::runtime_error("The group size is " + std::to_string(group_size_) + ", and " +
                                 name() + " takes at most " +
                                 std::to_string(limits.maxComputeWorkGroupInvocations) + ".");
    const uint32_t threads = shape.depth ? group_size_ : 1, width = group_width(shape, threads);
    // A reduction stores nothing, so it takes more loads to keep the memory busy.
    const uint32_t factor = shape.is_reducing && shape.batched_axis == 0 ? 4 : 1;
    const uint32_t items = shape.batched_axis < 0 ? 1 : factor * items_;
    const Address null = null_address();
    const Constants constants{{width, threads / width, 1}, stage, items, (threads + 3) / 4,
                              {uint32_t(null), uint32_t(null >> 32)}};
    uint32_t groups[3], room = shape.is_reducing ? most_reducing_groups : UINT32_MAX;
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t each = constants.group[axis] * (axis == shape.batched_axis ? items : 1);
        const int64_t guess = shape.depth == 1 ? 1024 : 16, count = shape.counts[axis];
        const int64_t wanted =
            count == unknown_count ? guess : std::max<int64_t>((count - 1) / each + 1, 1);
        groups[axis] = uint32_t(std::min<int64_t>(
            {wanted, room, limits.maxComputeWorkGroupCount[axis], (1 << 28) / each}));
        room /= groups[axis];
    }
    queue().dispatch(shader, constants, arguments.bytes_, groups, shape.waits);
}

Arguments::~Arguments()
{
    for (const Buffer* buffer : buffers_)
        device_.queue_->release(buffer);
}

void Arguments::append(const void* data, size_t bytes)
{
    const char* first = static_cast<const char*>(data);
    bytes_.insert(bytes_.end(), first, first + bytes);
}

const Buffer* Arguments::scratch(size_t bytes, const void* initial)
{
    buffers_.push_back(device_.queue().acquire(bytes));
    if (initial)
        device_.queue().upload(*buffers_.back(), 0, initial, bytes);
    value(buffers_.back()->address);
    return buffers_.back();
}

void Arguments::partial_results(size_t bytes_each)
{
    scratch(8 + most_reducing_groups * bytes_each);
}

}  // namespace cti::vulkan
