#include <cstdlib>
#include <exception>

#include "cti_queue.h"

namespace cti::vulkan {
namespace {

uintptr_t first_of(Extent extent) { return reinterpret_cast<uintptr_t>(extent.start); }
uintptr_t end_of(Extent extent) { return first_of(extent) + extent.bytes; }

bool overlap(Extent array, Extent other)
{
    return first_of(other) < end_of(array) && first_of(array) < end_of(other) + other.is_pointer;
}

bool is_cpu(const Queue& queue)
{
    return queue.properties().deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

}  // namespace

Arrays::Arrays()
{
    const char* device = std::getenv("CTI_VULKAN_DEVICE");
    wanted_ = device ? device : "";
}

Arrays::Arrays(const Arrays& other) : Times(), wanted_(other.wanted_) {}

Arrays::~Arrays() = default;

void Arrays::choose(const std::string& device)
{
    if (queue_)
        throw std::logic_error("Choose the device before the first kernel runs.");
    wanted_ = device.empty() ? wanted_ : device;
}

std::string Arrays::name() { return queue().properties().deviceName; }

Queue& Arrays::queue()
{
    if (!queue_)
        queue_ = std::make_unique<Queue>(wanted_);
    return *queue_;
}

// Widens an extent to the arrays that it touches. Those that overlap become one on the device.
bool Arrays::find_array(Extent& extent) const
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

bool Arrays::is_known(const void* pointer) const
{
    Extent extent = extent_of(pointer);
    return find_array(extent);
}

Arrays::Place Arrays::place(Extent extent, bool writes, size_t filled_bytes)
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

Address Arrays::address(Extent extent, bool writes)
{
    const Place found = place(extent, writes);
    if (found.buffer)
        return found.buffer->address + found.offset;
    return extent.is_pointer && !extent.start ? null_address() : address_of_nothing() + 256;
}

// Lavapipe loads what is the same for all threads even in a branch or a loop that none enters. So
// empty arrays lie in real memory, and on a CPU so does the target of a null pointer.
Address Arrays::address_of_nothing()
{
    const size_t bytes = is_cpu(queue()) ? 16 << 20 : 1024;
    if (!nothing_)
        nothing_ = queue().acquire(bytes);
    return nothing_->address + bytes / 2;
}

Address Arrays::null_address() { return is_cpu(queue()) ? address_of_nothing() : 0; }

void Arrays::fetch(Extent extent, bool drops)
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

void Arrays::forget(Extent extent)
{
    for (size_t k = copies_.size(); k-- > 0;) {
        if (overlap(copies_[k].host, extent)) {
            queue_->release(copies_[k].buffer);
            copies_.erase(copies_.begin() + k);
        }
    }
}

void Arrays::end_call(bool has_failed)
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

uint32_t Arrays::shrink(Extent vector, size_t item_bytes, const Buffer* counter)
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

Call::Call(Arrays& arrays, const char* name)
    : arrays_(arrays), name_(name), shared_before_(arrays.shared_.size()),
      exceptions_(std::uncaught_exceptions()), before_(arrays.queue().spent)
{
    ++arrays.depth_;
}

Call::~Call() noexcept(false)
{
    arrays_.shared_.resize(shared_before_);
    if (--arrays_.depth_ > 0)
        return;
    arrays_.end_call(std::uncaught_exceptions() > exceptions_);
    Milliseconds spent = arrays_.queue_->spent;
    for (size_t k = 0; k < spent.size(); ++k)
        spent[k] -= before_[k];
    arrays_.record(name_, spent, started_);
}

}  // namespace cti::vulkan
