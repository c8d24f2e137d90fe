// Copies and dispatches, which run in order. They are recorded until the host needs a result.
#ifndef CTI_QUEUE_H
#define CTI_QUEUE_H

#include "cti_context.h"

namespace cti::vulkan {

// The values of a shader's specialization constants, in the order of their ids.
struct Constants {
    uint32_t group[3], stage, items, most_subgroups, null[2];
};
using ConstantWords = std::array<uint32_t, sizeof(Constants) / 4>;

class Queue
{
public:
    explicit Queue(const std::string& device);
    ~Queue();

    // A released buffer can be handed out again at once, since commands do not overlap.
    const Buffer* acquire(size_t bytes);
    void release(const Buffer* buffer);
    // Frees the buffers that nothing has acquired since the last time.
    void trim();

    void upload(const Buffer& to, size_t offset, const void* from, size_t bytes);
    // The data are there after finish().
    void download(void* to, const Buffer& from, size_t offset, size_t bytes);
    void copy(const Buffer& to, size_t to_offset, const Buffer& from, size_t from_offset,
              size_t bytes);
    void fill(const Buffer& to, size_t offset, size_t bytes, uint32_t word);
    void dispatch(const Shader& shader, const Constants& constants,
                  const std::vector<char>& arguments, const uint32_t groups[3], bool waits);
    void finish();
    // Forgets what has not run yet.
    void abandon();

    const VkPhysicalDeviceProperties& properties() const { return context_->properties; }

    Milliseconds spent{};

private:
    struct Pooled : Buffer {
        bool is_taken = false, was_taken = false;
    };
    struct Arrival {
        void* to;
        size_t offset, bytes;
    };

    // A copy waits for all. So does a dispatch, unless it follows another.
    enum class Wait { for_all, for_shaders, for_nothing };

    VkCommandBuffer record(Activity activity, Wait wait = Wait::for_all);
    size_t stage(size_t bytes);
    VkPipeline pipeline(const Shader& shader, const Constants& constants);

    std::shared_ptr<Context> context_;
    VkDevice device_;
    VkCommandPool commands_ = VK_NULL_HANDLE;
    VkCommandBuffer recording_ = VK_NULL_HANDLE;
    VkFence fence_ = VK_NULL_HANDLE;
    VkQueryPool timestamps_ = VK_NULL_HANDLE;
    VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
    VkDescriptorPool sets_ = VK_NULL_HANDLE;
    VkDescriptorSet set_ = VK_NULL_HANDLE;
    VkPipelineLayout layout_ = VK_NULL_HANDLE;
    Buffer staging_;
    size_t staged_bytes_ = 0, recorded_ = 0;
    bool has_dispatched_last_ = false;
    std::vector<Activity> activities_;
    std::vector<Arrival> arrivals_;
    std::vector<std::unique_ptr<Pooled>> pool_;
    std::map<std::pair<const Shader*, ConstantWords>, VkPipeline> pipelines_;
};

}  // namespace cti::vulkan

#endif
