// Gives a linear tensor the row pitch of the image that is bound to the same place, whichever of
// the two is bound first.
#pragma once

#include "device.hpp"

namespace sennit::layer {

/// Those of one allocation. Threads may share it.
class Aliases {
public:
  void add(const Device& device, VkDeviceSize offset,
           const std::shared_ptr<const LinearImage>& image);
  /// Only for a tensor that follows its image.
  void add(const Device& device, VkDeviceSize offset, const std::shared_ptr<TensorObject>& tensor);

private:
  std::mutex mutex_;
  std::multimap<VkDeviceSize, std::weak_ptr<const LinearImage>> images_;
  std::multimap<VkDeviceSize, std::weak_ptr<TensorObject>> tensors_;
};

} // namespace sennit::layer
