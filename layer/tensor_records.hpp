// What a tensor's descriptor points to.
//
// To the driver, a tensor's descriptor is a storage buffer that holds a record with the tensor's
// address, shape and strides. So one descriptor stays one descriptor, and layouts, arrays and
// copies keep their meaning.
#pragma once

#include "tensor_layout.hpp"

#include <array>
#include <memory>
#include <mutex>

namespace sennit::layer {

struct Device;

struct TensorRecord {
  VkDeviceAddress address = 0;
  std::array<uint32_t, greatest_rank> extents{};
  /// In elements.
  std::array<uint32_t, greatest_rank> strides{};
};

/// Hands out records from a few mapped pages, since devices allow few allocations.
class TensorRecords {
public:
  struct Slot {
    VkDescriptorBufferInfo descriptor;
    TensorRecord* record;
  };

  explicit TensorRecords(const Device& device) : device_(device) {}
  ~TensorRecords();
  TensorRecords(const TensorRecords&) = delete;
  TensorRecords& operator=(const TensorRecords&) = delete;

  /// The slot is free again when the pointer is gone, which must be before this is.
  std::shared_ptr<const Slot> take();

private:
  struct Page {
    VkBuffer buffer = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
  };

  void add_page();

  const Device& device_;
  std::mutex mutex_;
  std::vector<Page> pages_;
  std::vector<Slot> free_;
};

} // namespace sennit::layer
