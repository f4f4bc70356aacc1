// Buffers, each in memory of its own.
#pragma once

#include "runtime/vulkan/device.hpp"

#include <optional>

namespace sennit::vulkan {

enum class Memory : std::uint8_t {
  device, ///< The fastest for shaders.
  shared, ///< Mapped, and device-local if possible: the host writes and shaders read.
  host,   ///< Mapped, and cached if possible, so that the host can read it quickly.
};

/// A place in a buffer.
struct Address {
  VkBuffer buffer = VK_NULL_HANDLE;
  size_t offset = 0;
};

class Buffer {
public:
  /// `purpose` names the buffer in the resource error if there is no room for it.
  Buffer(SharedDevice device, size_t bytes, Memory memory, std::string_view purpose);

  Address at(size_t offset) const { return {buffer_.get(), offset}; }
  size_t bytes() const { return bytes_; }

  // For mapped memory, which need not be coherent.
  std::byte* data() const { return data_; }
  void publish_host_writes() const;
  void fetch_device_writes() const;

  /// Of some bytes, which are at the same place in both.
  void record_copy_to(VkCommandBuffer commands, const Buffer& destination, size_t offset,
                      size_t bytes) const;
  /// Sets every bit, which makes NaNs of all floats.
  void record_poison(VkCommandBuffer commands) const;

private:
  void allocate(Memory memory, std::string_view action);
  void synchronize(PFN_vkFlushMappedMemoryRanges command) const;

  SharedDevice device_;
  size_t bytes_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  std::byte* data_ = nullptr;
  bool is_coherent_ = true;
};

/// Replaces the buffer unless it has room for `bytes`. One that grows gets room to spare.
void make_room(std::optional<Buffer>& buffer, const SharedDevice& device, size_t bytes,
               Memory memory, std::string_view purpose);

/// The room that `bytes` take in a buffer, if what follows is to be bound too.
size_t padded_for_binding(const Device& device, size_t bytes);

} // namespace sennit::vulkan
