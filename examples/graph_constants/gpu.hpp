// The usual set-up of a Vulkan program: an instance, a device with one queue, and memory.
#pragma once

#include <vulkan/vulkan_core.h>

#include <functional>
#include <string>
#include <vector>

/// Throws for an error.
void check(VkResult result, const char* action);

/// The loader exports no command of an extension.
#define EXTENSION(gpu, command)                                                                    \
  reinterpret_cast<PFN_##command>(vkGetDeviceProcAddr((gpu).device, #command))

class Gpu {
public:
  /// Takes the first device that runs data graphs. A window needs extensions of the instance.
  explicit Gpu(const std::vector<const char*>& window_extensions);
  /// Destroys all that was made through it.
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  /// Calls a `vkCreate` command, and in the end its `vkDestroy` command.
  template <typename Info, typename Handle>
  Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
              void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const Info& info) {
    Handle handle = VK_NULL_HANDLE;
    check(create(device, &info, nullptr, &handle), "create an object");
    return own(handle, destroy);
  }

  template <typename Handle>
  Handle own(Handle handle, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) {
    clean_up_.push_back([=, this] { destroy(device, handle, nullptr); });
    return handle;
  }

  VkDeviceMemory allocate(const VkMemoryRequirements& needs, bool is_for_host);
  void* map(VkDeviceMemory memory) const;
  VkShaderModule load_module(const std::string& name);
  /// Submits what `record` records, and waits for it. The semaphores are optional.
  void run(const std::function<void(VkCommandBuffer)>& record, VkSemaphore wait = VK_NULL_HANDLE,
           VkSemaphore signal = VK_NULL_HANDLE) const;

  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;

private:
  /// Returns the queue family.
  uint32_t choose_device();
  void create_device(uint32_t family, bool has_window);

  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  std::vector<std::function<void()>> clean_up_;
};

/// Changes an image's layout, after all earlier commands and before all later ones.
void transition(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to);
