#include "cti_queue.h"

#include <cstring>

namespace cti::vulkan {
namespace {

const size_t staging_bytes = 32 << 20, push_constant_bytes = 128, uniform_bytes = 16 << 10;
const size_t most_timestamps = 256, most_commands = 4096;

void barrier(VkCommandBuffer commands, VkFlags before, VkFlags after, VkFlags reads, VkFlags writes)
{
    auto memory = tagged<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
    memory.srcAccessMask = writes;
    memory.dstAccessMask = reads | writes;
    vkCmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void full_barrier(VkCommandBuffer commands)
{
    const VkFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    barrier(commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_MEMORY_READ_BIT,
            VK_ACCESS_MEMORY_WRITE_BIT);
}

// Between two dispatches, where no cache has to be flushed for the host or for a copy.
void shader_barrier(VkCommandBuffer commands)
{
    const VkFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    barrier(commands, stage, stage, VK_ACCESS_SHADER_READ_BIT, VK_ACCESS_SHADER_WRITE_BIT);
}

}  // namespace

Queue::Queue(const std::string& device) : context_(Context::open(device)), device_(context_->device)
{
    auto pool = tagged<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
    pool.queueFamilyIndex = context_->family;
    check(vkCreateCommandPool(device_, &pool, nullptr, &commands_), "create a command pool");
    auto buffer =
        tagged<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
    buffer.commandPool = commands_;
    buffer.commandBufferCount = 1;
    check(vkAllocateCommandBuffers(device_, &buffer, &recording_), "allocate a command buffer");
    const auto fence = tagged<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO);
    check(vkCreateFence(device_, &fence, nullptr, &fence_), "create a fence");
    auto queries = tagged<VkQueryPoolCreateInfo>(VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO);
    queries.queryType = VK_QUERY_TYPE_TIMESTAMP;
    queries.queryCount = most_timestamps + 1;
    check(vkCreateQueryPool(device_, &queries, nullptr, &timestamps_), "create a query pool");
    staging_ = context_->allocate(staging_bytes + uniform_bytes, true);
    check(staging_.handle ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY, "allocate a staging buffer");

    // The one descriptor is a window on the staging buffer, for arguments too long to push.
    const VkDescriptorType kind = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
    const VkDescriptorSetLayoutBinding binding{0, kind, 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr};
    auto bindings = tagged<VkDescriptorSetLayoutCreateInfo>(
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
    bindings.bindingCount = 1;
    bindings.pBindings = &binding;
    check(vkCreateDescriptorSetLayout(device_, &bindings, nullptr, &set_layout_),
          "lay out a descriptor");
    const VkDescriptorPoolSize size{kind, 1};
    auto sets = tagged<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
    sets.maxSets = sets.poolSizeCount = 1;
    sets.pPoolSizes = &size;
    check(vkCreateDescriptorPool(device_, &sets, nullptr, &sets_), "create a descriptor pool");
    auto set = tagged<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
    set.descriptorPool = sets_;
    set.descriptorSetCount = 1;
    set.pSetLayouts = &set_layout_;
    check(vkAllocateDescriptorSets(device_, &set, &set_), "allocate a descriptor");
    const VkDescriptorBufferInfo window{staging_.handle, 0, uniform_bytes};
    auto write = tagged<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
    write.dstSet = set_;
    write.descriptorCount = 1;
    write.descriptorType = kind;
    write.pBufferInfo = &window;
    vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);

    const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes};
    auto layout = tagged<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
    layout.setLayoutCount = layout.pushConstantRangeCount = 1;
    layout.pSetLayouts = &set_layout_;
    layout.pPushConstantRanges = &pushed;
    check(vkCreatePipelineLayout(device_, &layout, nullptr, &layout_), "lay out a pipeline");
}

Queue::~Queue()
{
    vkDestroyCommandPool(device_, commands_, nullptr);
    for (const auto& entry : pipelines_)
        vkDestroyPipeline(device_, entry.second, nullptr);
    for (const auto& buffer : pool_)
        context_->free(*buffer);
    context_->free(staging_);
    vkDestroyPipelineLayout(device_, layout_, nullptr);
    vkDestroyDescriptorPool(device_, sets_, nullptr);
    vkDestroyDescriptorSetLayout(device_, set_layout_, nullptr);
    vkDestroyQueryPool(device_, timestamps_, nullptr);
    vkDestroyFence(device_, fence_, nullptr);
}

const Buffer* Queue::acquire(size_t bytes)
{
    bytes = (std::max<size_t>(bytes, 1) + 255) / 256 * 256;
    for (const auto& buffer : pool_) {
        if (!buffer->is_taken && buffer->bytes >= bytes && buffer->bytes <= 2 * bytes) {
            buffer->is_taken = buffer->was_taken = true;
            return buffer.get();
        }
    }
    Buffer made = context_->allocate(bytes, false);
    if (!made.handle) {
        trim();
        trim();
        made = context_->allocate(bytes, false);
    }
    if (!made.handle)
        throw std::runtime_error(std::string(properties().deviceName) +
                                 " has no room for an array of " + std::to_string(bytes) +
                                 " bytes. Check the [[size]]s, or work in parts.");
    pool_.push_back(std::make_unique<Pooled>(Pooled{made, true, true}));
    return pool_.back().get();
}

void Queue::release(const Buffer* buffer)
{
    for (const auto& pooled : pool_)
        pooled->is_taken &= pooled.get() != buffer;
}

void Queue::trim()
{
    finish();
    for (auto& buffer : pool_) {
        if (buffer->is_taken || buffer->was_taken) {
            buffer->was_taken = buffer->is_taken;
        } else {
            context_->free(*buffer);
            buffer.reset();
        }
    }
    pool_.erase(std::remove(pool_.begin(), pool_.end(), nullptr), pool_.end());
}

// A timestamp marks each change of activity.
VkCommandBuffer Queue::record(Activity activity, Wait wait)
{
    if (activities_.empty()) {
        const auto begin =
            tagged<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
        check(vkBeginCommandBuffer(recording_, &begin), "record commands");
        vkCmdResetQueryPool(recording_, timestamps_, 0, most_timestamps + 1);
    }
    if (wait == Wait::for_all || !has_dispatched_last_)
        full_barrier(recording_);
    else if (wait == Wait::for_shaders)
        shader_barrier(recording_);
    has_dispatched_last_ = wait != Wait::for_all;
    if (activities_.empty() || activities_.back() != activity) {
        if (context_->has_timestamps)
            vkCmdWriteTimestamp(recording_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_,
                                uint32_t(activities_.size()));
        activities_.push_back(activity);
    }
    ++recorded_;
    return recording_;
}

// Room for one more command, and where its bytes go in the staging buffer.
size_t Queue::stage(size_t bytes)
{
    if (staged_bytes_ + bytes > staging_bytes || activities_.size() == most_timestamps ||
        recorded_ == most_commands)
        finish();
    const size_t offset = staged_bytes_;
    staged_bytes_ += (bytes + 255) / 256 * 256;
    return offset;
}

void Queue::upload(const Buffer& to, size_t offset, const void* from, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += staging_bytes) {
        const size_t part = std::min(bytes - done, staging_bytes);
        const VkBufferCopy region{stage(part), offset + done, part};
        const double started = now_milliseconds();
        std::memcpy(staging_.mapped + region.srcOffset, static_cast<const char*>(from) + done,
                    part);
        spent[to_device] += now_milliseconds() - started;
        vkCmdCopyBuffer(record(to_device), staging_.handle, to.handle, 1, &region);
    }
}

void Queue::download(void* to, const Buffer& from, size_t offset, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += staging_bytes) {
        const size_t part = std::min(bytes - done, staging_bytes);
        const VkBufferCopy region{offset + done, stage(part), part};
        vkCmdCopyBuffer(record(from_device), from.handle, staging_.handle, 1, &region);
        arrivals_.push_back({static_cast<char*>(to) + done, size_t(region.dstOffset), part});
    }
}

void Queue::copy(const Buffer& to, size_t to_offset, const Buffer& from, size_t from_offset,
                 size_t bytes)
{
    stage(0);
    const VkBufferCopy region{from_offset, to_offset, bytes};
    vkCmdCopyBuffer(record(in_kernels), from.handle, to.handle, 1, &region);
}

void Queue::fill(const Buffer& to, size_t offset, size_t bytes, uint32_t word)
{
    stage(0);
    vkCmdFillBuffer(record(in_kernels), to.handle, offset, bytes, word);
}

void Queue::dispatch(const Shader& shader, const Constants& constants,
                     const std::vector<char>& arguments, const uint32_t groups[3], bool waits)
{
    const VkPipeline chosen = pipeline(shader, constants);
    const bool is_pushed = arguments.size() <= push_constant_bytes;
    const auto offset = uint32_t(stage(is_pushed ? 0 : arguments.size()));
    const auto commands = record(in_kernels, waits ? Wait::for_shaders : Wait::for_nothing);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, chosen);
    if (!is_pushed) {
        std::memcpy(staging_.mapped + offset, arguments.data(), arguments.size());
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_, 1,
                                &offset);
    } else if (!arguments.empty()) {
        vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           uint32_t(arguments.size()), arguments.data());
    }
    vkCmdDispatch(commands, groups[0], groups[1], groups[2]);
}

VkPipeline Queue::pipeline(const Shader& shader, const Constants& constants)
{
    ConstantWords values;
    std::memcpy(values.data(), &constants, sizeof values);
    VkPipeline& made = pipelines_[{&shader, values}];
    if (made)
        return made;
    context_->check_features(shader);
    auto code = tagged<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    code.codeSize = shader.bytes;
    code.pCode = shader.code;
    constexpr auto count = uint32_t(std::tuple_size_v<ConstantWords>);
    VkSpecializationMapEntry entries[count];
    for (uint32_t id = 0; id < count; ++id)
        entries[id] = {id, 4 * id, 4};
    const VkSpecializationInfo specialization{count, entries, sizeof values, values.data()};
    auto create =
        tagged<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
    create.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    create.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
    create.stage.pName = "main";
    create.stage.pSpecializationInfo = &specialization;
    create.layout = layout_;
    check(vkCreateShaderModule(device_, &code, nullptr, &create.stage.module), "load a shader");
    const VkResult result =
        vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &create, nullptr, &made);
    vkDestroyShaderModule(device_, create.stage.module, nullptr);
    check(result, (std::string("compile the kernel ") + shader.name).c_str());
    return made;
}

void Queue::finish()
{
    if (activities_.empty())
        return;
    const auto count = uint32_t(activities_.size());
    full_barrier(recording_);
    if (context_->has_timestamps)
        vkCmdWriteTimestamp(recording_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_, count);
    check(vkEndCommandBuffer(recording_), "record commands");
    auto submit = tagged<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
    submit.commandBufferCount = 1;
    submit.pCommandBuffers = &recording_;
    {
        const std::lock_guard<std::mutex> guard(context_->queue_lock);
        check(vkQueueSubmit(context_->queue, 1, &submit, fence_), "submit commands");
    }
    check(vkWaitForFences(device_, 1, &fence_, VK_TRUE, UINT64_MAX), "run the kernels");
    vkResetFences(device_, 1, &fence_);

    uint64_t ticks[most_timestamps + 1] = {};
    if (context_->has_timestamps)
        vkGetQueryPoolResults(device_, timestamps_, 0, count + 1, sizeof ticks, ticks, 8,
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    for (uint32_t k = 0; k < count; ++k)
        spent[activities_[k]] +=
            double(ticks[k + 1] - ticks[k]) * properties().limits.timestampPeriod * 1e-6;
    const double started = now_milliseconds();
    for (const Arrival& arrival : arrivals_)
        std::memcpy(arrival.to, staging_.mapped + arrival.offset, arrival.bytes);
    spent[from_device] += now_milliseconds() - started;
    abandon();
}

void Queue::abandon()
{
    vkResetCommandPool(device_, commands_, 0);
    activities_.clear();
    arrivals_.clear();
    staged_bytes_ = recorded_ = 0;
    has_dispatched_last_ = false;
}

}  // namespace cti::vulkan
