// The few names through which programs written for kernel_slicer choose a device.
#ifndef CTI_VK_CONTEXT_H
#define CTI_VK_CONTEXT_H

#include <string>
#include <vector>

namespace vk_utils {

struct VulkanContext {
    std::string device;  // As for a device's choose().
};

// The runtime turns on all that a device has, so there is nothing to list.
struct VulkanDeviceFeatures {
    std::vector<const char*> extensionNames;
    int features2 = 0;
};

inline VulkanContext globalContextGet(bool /* validates */ = false, unsigned device = 0)
{
    return {device ? std::to_string(device) : ""};
}

inline VulkanContext globalContextInit(VulkanDeviceFeatures, bool validates = false,
                                       unsigned device = 0)
{
    return globalContextGet(validates, device);
}

inline VulkanContext globalContextInit(const std::vector<const char*>& /* extensions */ = {},
                                       bool validates = false, unsigned device = 0,
                                       const void* /* features */ = nullptr)
{
    return globalContextGet(validates, device);
}

inline void globalContextDestroy() {}

}  // namespace vk_utils

#endif
