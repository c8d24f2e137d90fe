#include "cti_algorithms.h"

#include <cstring>

#include "cti_queue.h"

namespace cti::vulkan {

void* Algorithms::memmove(void* to, const void* from, size_t bytes)
{
    if (bytes == 0)
        return to;
    if (!device_.is_known(to) || !device_.is_known(from))
        return std::memmove(device_.write(to), device_.read(from), bytes);
    Arrays::Place source = device_.place(extent_of(from), false);
    const Arrays::Place target = device_.place(extent_of(to), true);
    Arguments memory(device_);
    if (source.buffer == target.buffer) {
        const Buffer* between = memory.scratch(bytes);
        device_.queue().copy(*between, 0, *source.buffer, source.offset, bytes);
        source = {between, 0};
    }
    device_.queue().copy(*target.buffer, target.offset, *source.buffer, source.offset, bytes);
    return to;
}

void* Algorithms::memset(void* to, int byte, size_t bytes)
{
    const char item = char(byte);
    return fill_words(to, bytes, &item, 1) ? to : std::memset(device_.write(to), byte, bytes);
}

// Vulkan can only repeat one aligned word.
bool Algorithms::fill_words(void* to, size_t bytes, const void* item, size_t item_bytes)
{
    const char* pattern = static_cast<const char*>(item);
    char word[4];
    for (size_t k = 0; k < 4 * item_bytes; ++k) {
        if (k >= 4 && word[k % 4] != pattern[k % item_bytes])
            return false;
        word[k % 4] = pattern[k % item_bytes];
    }
    if (bytes == 0 || bytes % 4 || !device_.is_known(to))
        return false;
    const Arrays::Place target = device_.place(extent_of(to), true);
    if (target.offset % 4)
        return false;
    uint32_t value;
    std::memcpy(&value, word, 4);
    device_.queue().fill(*target.buffer, target.offset, bytes, value);
    return true;
}

bool Algorithms::sort_items(const Shader& shader, void* first, size_t count, size_t item_bytes)
{
    if (count < 2 || !device_.is_known(first))
        return count < 2;
    Arguments memory(device_);
    const Arrays::Place home = device_.place(extent_of(first), true);
    Arrays::Place runs = home, merged{memory.scratch(count * item_bytes), 0};
    for (size_t length = 1; length < count; length *= 2) {
        Arguments arguments(device_);
        arguments.value(runs.buffer->address + runs.offset);
        arguments.value(merged.buffer->address + merged.offset);
        arguments.value(uint32_t(count));
        arguments.value(uint32_t(length));
        device_.run(shader, 0, arguments, loops(int64_t(count)));
        std::swap(runs, merged);
    }
    if (runs.buffer != home.buffer)
        device_.queue().copy(*home.buffer, home.offset, *runs.buffer, 0, count * item_bytes);
    return true;
}

bool Algorithms::scan_items(const Shader& shader, const void* from, void* to, size_t count,
                            const void* initial, size_t item_bytes, bool is_inclusive)
{
    if (count == 0 || !device_.is_known(from) || !device_.is_known(to))
        return false;
    Arguments arguments(device_);
    arguments.read(from);
    arguments.written(to);
    arguments.partial_results(item_bytes);
    arguments.append(initial, item_bytes);
    arguments.value(uint32_t(count));
    arguments.value(uint32_t(is_inclusive));
    for (uint32_t stage = 0; stage < 2; ++stage)
        device_.run(shader, stage, arguments, loops(int64_t(count + 3) / 4).reducing());
    return true;
}

}  // namespace cti::vulkan
