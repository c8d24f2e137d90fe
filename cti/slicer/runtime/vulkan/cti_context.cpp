#include "cti_context.h"

namespace cti::vulkan {

void check(VkResult result, const char* action)
{
    if (result == VK_SUCCESS)
        return;
    const char* hint = "";
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        hint = " Install a Vulkan driver: your GPU's, or lavapipe for the CPU.";
    if (result == VK_ERROR_DEVICE_LOST)
        hint = " A kernel may have gone past an array's [[size]], or run too long.";
    throw std::runtime_error(std::string("Vulkan could not ") + action + " (error " +
                             std::to_string(result) + ")." + hint);
}

std::shared_ptr<Context> Context::open(const std::string& wanted)
{
    static std::mutex lock;
    static std::map<std::string, std::weak_ptr<Context>> opened;
    const std::lock_guard<std::mutex> guard(lock);
    auto context = opened[wanted].lock();
    if (!context) {
        opened[wanted] = context = std::make_shared<Context>();
        context->choose(wanted);
        context->create_device();
    }
    return context;
}

Context::~Context()
{
    if (device)
        vkDestroyDevice(device, nullptr);
    if (instance_)
        vkDestroyInstance(instance_, nullptr);
}

void Context::choose(const std::string& wanted)
{
    auto application = tagged<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.apiVersion = VK_API_VERSION_1_2;
    auto create = tagged<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    create.pApplicationInfo = &application;
    check(vkCreateInstance(&create, nullptr, &instance_), "start");

    VkPhysicalDevice all[64];
    uint32_t count = 64;
    check(vkEnumeratePhysicalDevices(instance_, &count, all), "list its devices");
    const bool is_index = !wanted.empty() && wanted.size() < 3 &&
                          wanted.find_first_not_of("0123456789") == wanted.npos;
    std::string names;
    int best = -1;
    for (uint32_t k = 0; k < count; ++k) {
        VkPhysicalDeviceProperties one;
        vkGetPhysicalDeviceProperties(all[k], &one);
        const std::string name = one.deviceName;
        names += " " + std::to_string(k) + ": " + name + ".";
        const bool fits = is_index ? wanted == std::to_string(k) : name.find(wanted) != name.npos;
        const int rank = one.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 2
                         : one.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU        ? 0
                                                                                : 1;
        if (fits && one.apiVersion >= VK_API_VERSION_1_2 && rank > best) {
            best = rank;
            physical_ = all[k];
            properties = one;
        }
    }
    if (!physical_)
        throw std::runtime_error("There is no Vulkan 1.2 device" +
                                 (wanted.empty() ? "" : " \"" + wanted + "\"") +
                                 ". Set CTI_VULKAN_DEVICE to a number or a name." + names);
}

void Context::create_device()
{
    features11_.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES;
    features12_.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    features11_.pNext = &features12_;
    auto features = tagged<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    features.pNext = &features11_;
    vkGetPhysicalDeviceFeatures2(physical_, &features);
    if (!features12_.bufferDeviceAddress || !features12_.scalarBlockLayout)
        throw std::runtime_error(
            std::string(properties.deviceName) +
            " lacks bufferDeviceAddress or scalarBlockLayout. Update its driver.");
    // All that it has is turned on, but for what costs time.
    features.features.robustBufferAccess = VK_FALSE;
    features12_.bufferDeviceAddressCaptureReplay = features12_.bufferDeviceAddressMultiDevice =
        VK_FALSE;
    features_ = features.features;

    VkQueueFamilyProperties families[32];
    uint32_t count = 32;
    vkGetPhysicalDeviceQueueFamilyProperties(physical_, &count, families);
    while (family + 1 < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
        ++family;
    has_timestamps = families[family].timestampValidBits > 0;

    const float priority = 1;
    auto queues = tagged<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
    queues.queueFamilyIndex = family;
    queues.queueCount = 1;
    queues.pQueuePriorities = &priority;
    auto create = tagged<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    create.pNext = &features;
    create.queueCreateInfoCount = 1;
    create.pQueueCreateInfos = &queues;
    check(vkCreateDevice(physical_, &create, nullptr, &device), "open the device");
    vkGetDeviceQueue(device, family, 0, &queue);
}

Buffer Context::allocate(size_t bytes, bool is_mapped) const
{
    Buffer buffer;
    auto create = tagged<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    create.size = buffer.bytes = bytes;
    create.usage =
        VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
        VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
        (is_mapped ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    if (vkCreateBuffer(device, &create, nullptr, &buffer.handle) != VK_SUCCESS)
        return {};

    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical_, &memory);
    auto flags = tagged<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    auto request = tagged<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
    request.pNext = &flags;
    request.allocationSize = needs.size;

    const VkFlags visible =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkFlags required = is_mapped ? visible : VkFlags(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    for (const VkFlags wanted :
         {is_mapped ? visible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT : required, required}) {
        for (uint32_t k = 0; k < memory.memoryTypeCount && !buffer.memory; ++k) {
            request.memoryTypeIndex = k;
            const bool fits = (needs.memoryTypeBits >> k & 1) &&
                              (memory.memoryTypes[k].propertyFlags & wanted) == wanted;
            if (fits && vkAllocateMemory(device, &request, nullptr, &buffer.memory) != VK_SUCCESS)
                buffer.memory = VK_NULL_HANDLE;
        }
    }
    if (!buffer.memory) {
        free(buffer);
        return {};
    }
    check(vkBindBufferMemory(device, buffer.handle, buffer.memory, 0), "bind memory");
    auto where = tagged<VkBufferDeviceAddressInfo>(VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO);
    where.buffer = buffer.handle;
    buffer.address = vkGetBufferDeviceAddress(device, &where);
    if (is_mapped)
        check(vkMapMemory(device, buffer.memory, 0, bytes, 0,
                          reinterpret_cast<void**>(&buffer.mapped)),
              "map memory");
    return buffer;
}

void Context::free(const Buffer& buffer) const
{
    vkDestroyBuffer(device, buffer.handle, nullptr);
    vkFreeMemory(device, buffer.memory, nullptr);
}

// SPIR-V lists its capabilities first, after a header of five words.
void Context::check_features(const Shader& shader) const
{
    const uint32_t capability = 2 << 16 | 17;
    const struct {
        uint32_t number;
        VkBool32 is_there;
        const char* name;
    } known[] = {
        {10, features_.shaderFloat64, "doubles"},
        {11, features_.shaderInt64, "64-bit integers"},
        {12, features12_.shaderBufferInt64Atomics, "64-bit atomics"},
        {22, features_.shaderInt16, "16-bit integers"},
        {39, features12_.shaderInt8, "8-bit integers"},
        {4433, features11_.storageBuffer16BitAccess, "16-bit integers in memory"},
        {4448, features12_.storageBuffer8BitAccess, "bytes in memory"},
    };
    for (size_t k = 5; k + 1 < shader.bytes / 4 && shader.code[k] == capability; k += 2)
        for (const auto& feature : known)
            if (feature.number == shader.code[k + 1] && !feature.is_there)
                throw std::runtime_error(std::string("The kernel ") + shader.name + " uses " +
                                         feature.name + ", which " + properties.deviceName +
                                         " lacks.");
}

}  // namespace cti::vulkan
