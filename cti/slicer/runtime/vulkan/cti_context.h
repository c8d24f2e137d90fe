// One opened Vulkan device, shared by all the objects that run on it.
#ifndef CTI_CONTEXT_H
#define CTI_CONTEXT_H

#include <vulkan/vulkan.h>

#include <memory>
#include <mutex>
#include <string>

#include "cti_device.h"

namespace cti::vulkan {

void check(VkResult result, const char* action);

struct Buffer {
    VkBuffer handle = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    size_t bytes = 0;
    Address address = 0;
    char* mapped = nullptr;
};

class Context
{
public:
    // `wanted` is an index, a part of a name, or empty for the best device.
    static std::shared_ptr<Context> open(const std::string& wanted);
    ~Context();

    // In the device's own memory, unless it is to be mapped. It has no handle if memory is short.
    Buffer allocate(size_t bytes, bool is_mapped) const;
    void free(const Buffer& buffer) const;
    void check_features(const Shader& shader) const;

    VkDevice device = VK_NULL_HANDLE;
    VkQueue queue = VK_NULL_HANDLE;
    std::mutex queue_lock;
    uint32_t family = 0;
    bool has_timestamps = false;
    VkPhysicalDeviceProperties properties{};

private:
    void choose(const std::string& wanted);
    void create_device();

    VkInstance instance_ = VK_NULL_HANDLE;
    VkPhysicalDevice physical_ = VK_NULL_HANDLE;
    VkPhysicalDeviceFeatures features_{};
    VkPhysicalDeviceVulkan11Features features11_{};
    VkPhysicalDeviceVulkan12Features features12_{};
};

// A zeroed structure of Vulkan's, with its tag.
template <class T> T tagged(VkStructureType tag)
{
    T made{};
    made.sType = tag;
    return made;
}

}  // namespace cti::vulkan

#endif
