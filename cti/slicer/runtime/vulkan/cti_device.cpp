#include <cstdlib>
#include <exception>

#include "cti_queue.h"

#ifndef CTI_GROUP_SIZE
#define CTI_GROUP_SIZE 256
#endif

namespace cti {
namespace {

// Enough to fill a large GPU, and few enough for one group to fold their results quickly.
const uint32_t most_reducing_groups = 2048;

uint32_t setting(const char* name, uint32_t otherwise)
{
    const char* text = std::getenv(name);
    return text && *text ? uint32_t(std::atoi(text)) : otherwise;
}

uintptr_t first_of(Extent extent) { return reinterpret_cast<uintptr_t>(extent.start); }
uintptr_t end_of(Extent extent) { return first_of(extent) + extent.bytes; }

bool overlap(Extent array, Extent other)
{
    return first_of(other) < end_of(array) && first_of(array) < end_of(other) + other.is_pointer;
}

}  // namespace

Address address_of(const Buffer* buffer) { return buffer->address; }

Device::Device()
{
    const char* device = std::getenv("CTI_VULKAN_DEVICE");
    wanted_ = device ? device : "";
    set_group_size(setting("CTI_GROUP_SIZE", CTI_GROUP_SIZE));
    set_items(setting("CTI_ITEMS", 4));
}

Device::Device(const Device& other)
    : Times(), wanted_(other.wanted_), group_size_(other.group_size_), items_(other.items_)
{
}

Device::~Device() = default;

void Device::choose(const std::string& device)
{
    if (queue_)
        throw std::logic_error("Choose the device before the first kernel runs.");
    wanted_ = device.empty() ? wanted_ : device;
}

std::string Device::name() { return queue().properties().deviceName; }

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

Queue& Device::queue()
{
    if (!queue_)
        queue_ = std::make_unique<Queue>(wanted_);
    return *queue_;
}

// Widens an extent to the arrays that it touches. Those that overlap become one on the device.
bool Device::find_array(Extent& extent) const
{
    bool is_found = !extent.is_pointer;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (const auto* sources : {&shared_, &kept_}) {
            for (const Source& source : *sources) {
                const Extent array = source();
                if (!overlap(array, extent))
                    continue;
                const char* start = first_of(array) < first_of(extent) ? array.start : extent.start;
                const size_t bytes =
                    std::max(end_of(array), end_of(extent)) - reinterpret_cast<uintptr_t>(start);
                has_grown |= bytes > extent.bytes;
                extent = {start, bytes};
                is_found = true;
            }
        }
    }
    return is_found;
}

bool Device::is_known(const void* pointer) const
{
    Extent extent = extent_of(pointer);
    return find_array(extent);
}

Device::Place Device::place(Extent extent, bool writes, size_t filled_bytes)
{
    Extent array = extent;
    if (!find_array(array)) {
        const auto ends_there = [&](const Source& source) {
            return end_of(source()) == first_of(extent);
        };
        const auto before = std::find_if(shared_.begin(), shared_.end(), ends_there);
        if (extent.start && before == shared_.end())
            throw std::runtime_error(
                "A kernel was given a pointer into an array whose size is not known. Use a "
                "std::vector, or a parameter of the control function with [[size(\"n\")]].");
        if (extent.start)
            find_array(array = (*before)());
    }
    if (array.bytes == 0)
        return {nullptr, 0};
    for (Copy& copy : copies_) {
        if (first_of(copy.host) <= first_of(array) && end_of(array) <= end_of(copy.host)) {
            copy.is_newer |= writes;
            return {copy.buffer, first_of(extent) - first_of(copy.host)};
        }
    }
    fetch(array, true);
    copies_.push_back({array, queue().acquire(array.bytes), writes});
    queue().upload(*copies_.back().buffer, 0, array.start, std::min(array.bytes, filled_bytes));
    return {copies_.back().buffer, first_of(extent) - first_of(array)};
}

Address Device::address(Extent extent, bool writes)
{
    const Place found = place(extent, writes);
    if (found.buffer)
        return found.buffer->address + found.offset;
    if (extent.is_pointer && !extent.start)
        return 0;
    // An empty array needs an address too: lavapipe loads from it in a loop that no thread enters.
    if (!nothing_)
        nothing_ = queue().acquire(1);
    return nothing_->address;
}

void Device::fetch(Extent extent, bool drops)
{
    bool waits = false;
    for (Copy& copy : copies_) {
        if (copy.is_newer && overlap(copy.host, extent)) {
            queue_->download(const_cast<char*>(copy.host.start), *copy.buffer, 0, copy.host.bytes);
            copy.is_newer = false;
            waits = true;
        }
    }
    if (waits)
        queue_->finish();
    if (drops)
        forget(extent);
}

void Device::forget(Extent extent)
{
    for (size_t k = copies_.size(); k-- > 0;) {
        if (overlap(copies_[k].host, extent)) {
            queue_->release(copies_[k].buffer);
            copies_.erase(copies_.begin() + k);
        }
    }
}

void Device::end_call(bool has_failed)
{
    if (!queue_)
        return;
    std::vector<Extent> leaving;
    for (const Copy& copy : copies_) {
        if (std::any_of(kept_.begin(), kept_.end(),
                        [&](const Source& kept) { return overlap(copy.host, kept()); }))
            continue;
        leaving.push_back(copy.host);
        if (copy.is_newer && !has_failed)
            queue_->download(const_cast<char*>(copy.host.start), *copy.buffer, 0, copy.host.bytes);
    }
    for (const Extent extent : leaving)
        forget(extent);
    if (has_failed) {
        forget({nullptr, SIZE_MAX});
        queue_->abandon();
    } else {
        queue_->finish();
    }
    // Control functions may take turns, so the buffers of each outlast some calls of others.
    if (++calls_ % 16 == 0)
        queue_->trim();
}

uint32_t Device::shrink(Extent vector, size_t item_bytes, const Buffer* counter)
{
    uint32_t count = 0;
    queue().download(&count, *counter, 0, sizeof count);
    queue().finish();
    if (count == 0)
        forget(vector);
    for (Copy& copy : copies_)
        if (overlap(copy.host, vector))
            copy.host.bytes = std::min(copy.host.bytes, count * item_bytes);
    return count;
}

void Device::run(const Shader& shader, uint32_t stage, const Arguments& arguments,
                 const Shape& shape)
{
    const VkPhysicalDeviceLimits& limits = queue().properties().limits;
    if (group_size_ > limits.maxComputeWorkGroupInvocations)
        throw std::runtime_error("The group size is " + std::to_string(group_size_) + ", and " +
                                 name() + " takes at most " +
                                 std::to_string(limits.maxComputeWorkGroupInvocations) + ".");
    const uint32_t threads = shape.depth ? group_size_ : 1, width = shape.depth > 1 ? 32 : threads;
    // A reduction stores nothing, so it takes more loads to keep the memory busy.
    const uint32_t items = !shape.is_batched ? 1 : shape.is_reducing ? 4 * items_ : items_;
    const Constants constants{{width, threads / width, 1}, stage, items, (threads + 3) / 4};
    uint32_t groups[3], room = shape.is_reducing ? most_reducing_groups : UINT32_MAX;
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t each = constants.group[axis] * (axis == 0 ? constants.items : 1);
        const int64_t guess = shape.depth == 1 ? 1024 : 16, count = shape.counts[axis];
        const int64_t wanted =
            count == unknown_count ? guess : std::max<int64_t>((count - 1) / each + 1, 1);
        groups[axis] = uint32_t(std::min<int64_t>(
            {wanted, room, limits.maxComputeWorkGroupCount[axis], (1 << 28) / each}));
        room /= groups[axis];
    }
    queue().dispatch(shader, constants, arguments.bytes_, groups);
}

void* Device::memmove(void* to, const void* from, size_t bytes)
{
    if (bytes == 0)
        return to;
    if (!is_known(to) || !is_known(from))
        return std::memmove(write(to), read(from), bytes);
    Place source = place(extent_of(from), false);
    const Place target = place(extent_of(to), true);
    Arguments memory(*this);
    if (source.buffer == target.buffer) {
        const Buffer* between = memory.scratch(bytes);
        queue().copy(*between, 0, *source.buffer, source.offset, bytes);
        source = {between, 0};
    }
    queue().copy(*target.buffer, target.offset, *source.buffer, source.offset, bytes);
    return to;
}

void* Device::memset(void* to, int byte, size_t bytes)
{
    const char item = char(byte);
    return fill_words(to, bytes, &item, 1) ? to : std::memset(write(to), byte, bytes);
}

// Vulkan can only repeat one aligned word.
bool Device::fill_words(void* to, size_t bytes, const void* item, size_t item_bytes)
{
    const char* pattern = static_cast<const char*>(item);
    char word[4];
    for (size_t k = 0; k < 4 * item_bytes; ++k) {
        if (k >= 4 && word[k % 4] != pattern[k % item_bytes])
            return false;
        word[k % 4] = pattern[k % item_bytes];
    }
    if (bytes == 0 || bytes % 4 || !is_known(to))
        return false;
    const Place target = place(extent_of(to), true);
    if (target.offset % 4)
        return false;
    uint32_t value;
    std::memcpy(&value, word, 4);
    queue().fill(*target.buffer, target.offset, bytes, value);
    return true;
}

bool Device::sort_items(const Shader& shader, void* first, size_t count, size_t item_bytes)
{
    if (count < 2 || !is_known(first))
        return count < 2;
    Arguments memory(*this);
    const Place home = place(extent_of(first), true);
    Place runs = home, merged{memory.scratch(count * item_bytes), 0};
    for (size_t length = 1; length < count; length *= 2) {
        Arguments arguments(*this);
        arguments.value(runs.buffer->address + runs.offset);
        arguments.value(merged.buffer->address + merged.offset);
        arguments.value(uint32_t(count));
        arguments.value(uint32_t(length));
        run(shader, 0, arguments, loops(int64_t(count)));
        std::swap(runs, merged);
    }
    if (runs.buffer != home.buffer)
        queue().copy(*home.buffer, home.offset, *runs.buffer, 0, count * item_bytes);
    return true;
}

bool Device::scan_items(const Shader& shader, const void* from, void* to, size_t count,
                        const void* initial, size_t item_bytes, bool is_inclusive)
{
    if (count == 0 || !is_known(from) || !is_known(to))
        return false;
    Arguments arguments(*this);
    arguments.read(from);
    arguments.written(to);
    arguments.partial_results(item_bytes);
    arguments.append(initial, item_bytes);
    arguments.value(uint32_t(count));
    arguments.value(uint32_t(is_inclusive));
    for (uint32_t stage = 0; stage < 2; ++stage)
        run(shader, stage, arguments, loops(int64_t(count + 3) / 4).reducing());
    return true;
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

Call::Call(Device& device, const char* name)
    : device_(device), name_(name), shared_before_(device.shared_.size()),
      exceptions_(std::uncaught_exceptions()), before_(device.queue().spent)
{
    ++device.depth_;
}

Call::~Call() noexcept(false)
{
    device_.shared_.resize(shared_before_);
    if (--device_.depth_ > 0)
        return;
    device_.end_call(std::uncaught_exceptions() > exceptions_);
    Milliseconds spent = device_.queue_->spent;
    for (size_t k = 0; k < spent.size(); ++k)
        spent[k] -= before_[k];
    device_.record(name_, spent, started_);
}

}  // namespace cti
