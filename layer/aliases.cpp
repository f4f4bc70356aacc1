#include "aliases.hpp"

#include "images.hpp"
#include "tensors.hpp"

namespace sennit::layer {
namespace {

/// The objects at `offset` that still exist.
template <typename Object>
std::vector<std::shared_ptr<Object>>
living_at(const std::multimap<VkDeviceSize, std::weak_ptr<Object>>& objects, VkDeviceSize offset) {
  std::vector<std::shared_ptr<Object>> living;
  for (auto [entry, end] = objects.equal_range(offset); entry != end; ++entry) {
    if (std::shared_ptr<Object> object = entry->second.lock()) {
      living.push_back(std::move(object));
    }
  }
  return living;
}

void follow(const Device& device, TensorObject& tensor, const LinearImage& image) {
  const TensorType& type = tensor.layout.type;
  const std::optional<TensorLayout> layout = layout_as_image(device, type, image);
  if (!layout || layout->strides == tensor.layout.strides) {
    return;
  }
  if (std::cmp_greater(layout->bytes(), tensor.buffer.bytes())) {
    fail_unsupported("the tensor ", type, " has no room for its image's strides, ",
                     join(layout->strides), ": give it those in pStrides");
  }
  if (tensor.has_fixed_layout) {
    fail_unsupported("commands were recorded with the tensor ", type, " before its image was ",
                     "bound, whose rows have gaps: bind the image first");
  }
  tensor.layout = *layout;
  tensor.publish_record();
}

} // namespace

void Aliases::add(const Device& device, VkDeviceSize offset,
                  const std::shared_ptr<const LinearImage>& image) {
  const std::scoped_lock lock(mutex_);
  for (const std::shared_ptr<TensorObject>& tensor : living_at(tensors_, offset)) {
    follow(device, *tensor, *image);
  }
  std::erase_if(images_, [](const auto& entry) { return entry.second.expired(); });
  images_.emplace(offset, image);
}

void Aliases::add(const Device& device, VkDeviceSize offset,
                  const std::shared_ptr<TensorObject>& tensor) {
  const std::scoped_lock lock(mutex_);
  for (const std::shared_ptr<const LinearImage>& image : living_at(images_, offset)) {
    follow(device, *tensor, *image);
  }
  std::erase_if(tensors_, [](const auto& entry) { return entry.second.expired(); });
  tensors_.emplace(offset, tensor);
}

} // namespace sennit::layer
