// Which tensors, and which images for optical flow, the application's descriptor sets hold.
#pragma once

#include "device.hpp"

#include <set>

namespace sennit::layer {

bool holds_image(VkDescriptorType type);

/// Numbers those descriptors in a row, since an update may run on from one binding to the next.
struct SetLayout {
  /// Absent if the binding has none.
  std::optional<uint64_t> position_of(uint32_t binding, uint32_t element) const;

  /// By binding, the position of its first element.
  std::map<uint32_t, uint64_t> starts;
  /// The bindings that may be updated until a command buffer is submitted.
  std::set<uint32_t> updated_after_bind;
};

/// At most one of the two is alive.
struct Descriptor {
  std::weak_ptr<const TensorView> tensor;
  std::weak_ptr<const ImageView> image;
};

struct DescriptorSet {
  /// Empty if nothing was written there.
  Descriptor find(uint32_t binding, uint32_t element) const;

  std::shared_ptr<const SetLayout> layout;
  VkDescriptorPool pool = VK_NULL_HANDLE;
  /// Threads may update different descriptors of one set at once.
  mutable std::mutex mutex;
  std::map<uint64_t, Descriptor> views;
};

struct UpdateTemplate {
  std::vector<VkDescriptorUpdateTemplateEntry> entries;
  VkPipelineBindPoint bind_point;
  /// Whether it has tensors or pushes to graphs. The driver knows only the others.
  bool is_own;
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
  /// Notes the views in the sets that they are written to, or else all in `pushed`.
  void note_views(const Device& device, DescriptorSet* pushed = nullptr) const;

private:
  struct ViewWrite {
    size_t write;
    bool has_tensors;
    std::vector<Descriptor> views;
  };

  /// The descriptors are at `data`, `stride` bytes apart, or packed if there is no stride.
  void add(const Device& device, VkWriteDescriptorSet write, const void* data,
           std::optional<size_t> stride);

  Copies copies_;
  std::vector<VkWriteDescriptorSet> writes_;
  std::vector<ViewWrite> views_;
  bool is_self_contained_ = true;
};

} // namespace sennit::layer
