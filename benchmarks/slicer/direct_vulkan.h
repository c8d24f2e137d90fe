// The least Vulkan that runs the direct shaders. It shares nothing with the generated runtime.
#pragma once

#include <vulkan/vulkan.h>

#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

struct Arguments {
    int w, h;
    float a;
};

// Three buffers of one size on the device: two inputs, and the results.
class Direct {
public:
    Direct(const std::string& name, size_t bytes) : m_bytes(bytes)
    {
        open(name);
        for (VkBuffer& buffer : m_buffers)
            allocate(buffer, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
        const auto shared = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                            VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                            VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
        check(vkMapMemory(m_device, allocate(m_staging, shared), 0, bytes, 0, &m_mapped));
        describe();
    }

    void put(int index, const float* numbers)
    {
        std::memcpy(m_mapped, numbers, m_bytes);
        copy(m_staging, m_buffers[index]);
    }

    const float* results()
    {
        copy(m_buffers[2], m_staging);
        return static_cast<const float*>(m_mapped);
    }

    VkPipeline pipeline(const std::vector<uint32_t>& code, int group, int items)
    {
        VkShaderModuleCreateInfo shader{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                        4 * code.size(), code.data()};
        const int values[] = {group, items};
        const VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}};
        const VkSpecializationInfo constants{2, entries, sizeof values, values};
        VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
        info.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                      VK_SHADER_STAGE_COMPUTE_BIT, VK_NULL_HANDLE, "main", &constants};
        info.layout = m_layout;
        VkPipeline made;
        check(vkCreateShaderModule(m_device, &shader, nullptr, &info.stage.module));
        check(vkCreateComputePipelines(m_device, VK_NULL_HANDLE, 1, &info, nullptr, &made));
        return made;
    }

    void dispatch(VkPipeline pipeline, Arguments arguments, int x, int y)
    {
        const auto compute = VK_PIPELINE_BIND_POINT_COMPUTE;
        vkCmdBindPipeline(m_commands, compute, pipeline);
        vkCmdBindDescriptorSets(m_commands, compute, m_layout, 0, 1, &m_set, 0, nullptr);
        vkCmdPushConstants(m_commands, m_layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof arguments,
                           &arguments);
        vkCmdDispatch(m_commands, x, y, 1);
        barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
    }

    // Gives the seconds between two of the device's timestamps.
    double submit(const std::function<void()>& record)
    {
        const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        check(vkBeginCommandBuffer(m_commands, &begin));
        vkCmdResetQueryPool(m_commands, m_queries, 0, 2);
        barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
        vkCmdWriteTimestamp(m_commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, m_queries, 0);
        record();
        vkCmdWriteTimestamp(m_commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, m_queries, 1);
        barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT);
        check(vkEndCommandBuffer(m_commands));
        VkSubmitInfo submission{VK_STRUCTURE_TYPE_SUBMIT_INFO};
        submission.commandBufferCount = 1;
        submission.pCommandBuffers = &m_commands;
        check(vkQueueSubmit(m_queue, 1, &submission, VK_NULL_HANDLE));
        check(vkQueueWaitIdle(m_queue));
        uint64_t ticks[2];
        check(vkGetQueryPoolResults(m_device, m_queries, 0, 2, sizeof ticks, ticks, 8,
                                    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
        return 1e-9 * m_properties.limits.timestampPeriod * double(ticks[1] - ticks[0]);
    }

private:
    static void check(VkResult result)
    {
        if (result < 0)
            throw std::runtime_error("Vulkan gave the error " + std::to_string(result));
    }

    void open(const std::string& name)
    {
        VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
        application.apiVersion = VK_API_VERSION_1_2;
        VkInstanceCreateInfo wanted{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0,
                                    &application};
        VkInstance instance;
        check(vkCreateInstance(&wanted, nullptr, &instance));
        VkPhysicalDevice found[16];
        uint32_t count = 16, family = 0;
        check(vkEnumeratePhysicalDevices(instance, &count, found));
        for (uint32_t i = 0; i < count && name != m_properties.deviceName; i++)
            vkGetPhysicalDeviceProperties(m_physical = found[i], &m_properties);
        VkQueueFamilyProperties families[16];
        vkGetPhysicalDeviceQueueFamilyProperties(m_physical, &(count = 16), families);
        while (!(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
            family++;
        const float priority = 1;
        const VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0,
                                            family, 1, &priority};
        const VkDeviceCreateInfo device{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1,
                                        &queue};
        check(vkCreateDevice(m_physical, &device, nullptr, &m_device));
        vkGetDeviceQueue(m_device, family, 0, &m_queue);

        const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                           VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
        VkCommandBufferAllocateInfo commands{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO};
        commands.commandBufferCount = 1;
        check(vkCreateCommandPool(m_device, &pool, nullptr, &commands.commandPool));
        check(vkAllocateCommandBuffers(m_device, &commands, &m_commands));
        const VkQueryPoolCreateInfo queries{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0,
                                            VK_QUERY_TYPE_TIMESTAMP, 2};
        check(vkCreateQueryPool(m_device, &queries, nullptr, &m_queries));
    }

    VkDeviceMemory allocate(VkBuffer& buffer, VkMemoryPropertyFlags flags)
    {
        const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, m_bytes,
                                      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                          VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                          VK_BUFFER_USAGE_TRANSFER_DST_BIT};
        check(vkCreateBuffer(m_device, &info, nullptr, &buffer));
        VkMemoryRequirements needs;
        VkPhysicalDeviceMemoryProperties kinds;
        vkGetBufferMemoryRequirements(m_device, buffer, &needs);
        vkGetPhysicalDeviceMemoryProperties(m_physical, &kinds);
        for (uint32_t kind = 0; kind < kinds.memoryTypeCount; kind++) {
            const bool lacks = ~kinds.memoryTypes[kind].propertyFlags & flags;
            if (lacks || !(needs.memoryTypeBits >> kind & 1))
                continue;
            const VkMemoryAllocateInfo amount{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                              needs.size, kind};
            VkDeviceMemory memory;
            check(vkAllocateMemory(m_device, &amount, nullptr, &memory));
            check(vkBindBufferMemory(m_device, buffer, memory, 0));
            return memory;
        }
        throw std::runtime_error("The device has no memory of that kind");
    }

    void describe()
    {
        const auto storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        VkDescriptorSetLayoutBinding bindings[3];
        for (uint32_t i = 0; i < 3; i++)
            bindings[i] = {i, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT};
        const VkDescriptorSetLayoutCreateInfo listed{
            VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 3, bindings};
        VkDescriptorSetLayout shape;
        check(vkCreateDescriptorSetLayout(m_device, &listed, nullptr, &shape));
        const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Arguments)};
        const VkPipelineLayoutCreateInfo layout{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                nullptr, 0, 1, &shape, 1, &pushed};
        check(vkCreatePipelineLayout(m_device, &layout, nullptr, &m_layout));
        const VkDescriptorPoolSize size{storage, 3};
        const VkDescriptorPoolCreateInfo pool{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                              nullptr, 0, 1, 1, &size};
        VkDescriptorSetAllocateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                        VK_NULL_HANDLE, 1, &shape};
        check(vkCreateDescriptorPool(m_device, &pool, nullptr, &set.descriptorPool));
        check(vkAllocateDescriptorSets(m_device, &set, &m_set));
        for (uint32_t i = 0; i < 3; i++) {
            const VkDescriptorBufferInfo whole{m_buffers[i], 0, m_bytes};
            const VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, m_set,
                                             i, 0, 1, storage, nullptr, &whole};
            vkUpdateDescriptorSets(m_device, 1, &write, 0, nullptr);
        }
    }

    void barrier(VkPipelineStageFlags stages)
    {
        const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_MEMORY_WRITE_BIT,
                                  VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
        const VkMemoryBarrier shaders{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                      VK_ACCESS_SHADER_WRITE_BIT,
                                      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
        const bool is_light = stages == VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
        vkCmdPipelineBarrier(m_commands, stages, stages, 0, 1, is_light ? &shaders : &all, 0,
                             nullptr, 0, nullptr);
    }

    void copy(VkBuffer from, VkBuffer to)
    {
        const VkBufferCopy whole{0, 0, m_bytes};
        submit([&] { vkCmdCopyBuffer(m_commands, from, to, 1, &whole); });
    }

    size_t m_bytes;
    void* m_mapped;
    VkPhysicalDevice m_physical;
    VkPhysicalDeviceProperties m_properties{};
    VkDevice m_device;
    VkQueue m_queue;
    VkCommandBuffer m_commands;
    VkQueryPool m_queries;
    VkBuffer m_buffers[3], m_staging;
    VkPipelineLayout m_layout;
    VkDescriptorSet m_set;
};
