// Which tensors the application's descriptor sets hold.
#pragma once

#include "device.hpp"

#include <set>

namespace sennit::layer {

/// Numbers the tensors of a set in a row, since an update may run on from one binding to the next.
struct SetLayout {
  /// Absent if the binding has no tensors.
  std::optional<uint64_t> position_of(uint32_t binding, uint32_t element) const;

  /// By binding, the position of its first element.
  std::map<uint32_t, uint64_t> starts;
  /// The bindings of tensors that may be updated until a command buffer is submitted.
  std::set<uint32_t> updated_after_bind;
};

struct DescriptorSet {
  /// Null if nothing was written there, or if the view is gone.
  std::shared_ptr<const TensorView> find(uint32_t binding, uint32_t element) const;

  std::shared_ptr<const SetLayout> layout;
  VkDescriptorPool pool = VK_NULL_HANDLE;
  /// Threads may update different descriptors of one set at once.
  mutable std::mutex mutex;
  std::map<uint64_t, std::weak_ptr<const TensorView>> views;
};

struct UpdateTemplate {
  std::vector<VkDescriptorUpdateTemplateEntry> entries;
  VkPipelineBindPoint bind_point;
  /// The driver knows only the others.
  bool has_tensors;
};

/// Descriptor writes as the driver gets them.
class DescriptorWrites {
public:
  DescriptorWrites(const Device& device, std::span<const VkWriteDescriptorSet> writes);
  DescriptorWrites(const Device& device, const UpdateTemplate& pattern, VkDescriptorSet set,
                   const void* data);

  const std::vector<VkWriteDescriptorSet>& list() const { return writes_; }
  /// False if they point to the application's memory, as those of a vendor's own types do.
  bool is_self_contained() const { return is_self_contained_; }
  /// Notes the tensors in the sets that they are written to, or else all in `pushed`.
  void note_tensors(const Device& device, DescriptorSet* pushed = nullptr) const;

private:
  struct TensorWrite {
    size_t write;
    std::vector<std::shared_ptr<const TensorView>> views;
  };

  /// The descriptors are at `data`, `stride` bytes apart, or packed if there is no stride.
  void add(const Device& device, VkWriteDescriptorSet write, const void* data,
           std::optional<size_t> stride);

  Copies copies_;
  std::vector<VkWriteDescriptorSet> writes_;
  std::vector<TensorWrite> tensors_;
  bool is_self_contained_ = true;
};

} // namespace sennit::layer
