// A logical device, Sennit's own or an application's, and owning the objects made on it.
#pragma once

#include "runtime/vulkan/hardware.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

namespace sennit::vulkan {

/// Destroys its object, and keeps the device alive until then.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

using Recorder = std::function<void(VkCommandBuffer)>;

struct Queue {
  VkQueue handle = VK_NULL_HANDLE;
  uint32_t family = 0;
  /// 0 if the queue has no timestamps.
  uint32_t timestamp_bits = 0;
  /// Held while submitting, but not while waiting for the work.
  std::mutex mutex;
  /// After a failed submission, nothing that the device computes can be trusted.
  std::atomic<bool> has_failed = false;
};

/// Threads may share it.
struct Device : std::enable_shared_from_this<Device> {
  template <typename Handle>
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);
  template <typename Info, typename Handle>
  using Create = VkResult (*)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*);

  Device(VkDevice device, PFN_vkGetDeviceProcAddr find, Hardware description)
      : handle(device), vk(find, device), hardware(std::move(description)) {}

  template <typename Handle>
  Owned<Handle> own(Handle object, Destroy<Handle> destroy) const {
    return {object, [self = shared_from_this(), destroy](Handle doomed) {
              destroy(self->handle, doomed, nullptr);
            }};
  }

  template <typename Info, typename Handle>
  Owned<Handle> make(Create<Info, Handle> create, Destroy<Handle> destroy, const Info& info,
                     std::string_view action) const {
    Handle object = VK_NULL_HANDLE;
    check(create(handle, &info, nullptr, &object), action);
    return own(object, destroy);
  }

  VkDevice handle;
  DeviceFunctions vk;
  /// Its target has the features that are switched on.
  Hardware hardware;

  // Only on a device of Sennit's own.
  std::shared_ptr<const void> ownership;
  std::unique_ptr<Queue> queue;

  /// Perhaps on an application's device: runs what is recorded, and waits for it.
  std::function<void(const Recorder&)> lent_queue;
};

using SharedDevice = std::shared_ptr<const Device>;

} // namespace sennit::vulkan
