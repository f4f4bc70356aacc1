// Keeps the tensors that pass between stages in a discrete GPU's own memory.
#pragma once

#include "runtime/executable.hpp"
#include "runtime/vulkan/buffer.hpp"

#include <map>

namespace sennit::vulkan {

/// A resident tensor has room on the host too, which is untouched until it is fetched. That
/// address is its name here.
class Residence final : public runtime::DeviceMemory,
                        public std::enable_shared_from_this<Residence> {
public:
  explicit Residence(SharedDevice device) : device_(std::move(device)) {}

  Tensor allocate(const TensorType& type) override;
  void fetch(const Tensor& tensor) override;
  /// Null for a tensor that is on the host. No other tensor gets the buffer while it is held.
  std::shared_ptr<const Buffer> find(const Tensor& tensor) const;

private:
  /// The caller holds the lock.
  std::shared_ptr<const Buffer> take_buffer(size_t bytes);
  void forget(const std::byte* name);

  SharedDevice device_;
  mutable std::mutex mutex_;
  std::map<const std::byte*, std::shared_ptr<const Buffer>> residents_;
  /// Those too that no tensor has at present, since allocating is slow.
  std::vector<std::shared_ptr<const Buffer>> buffers_;
  std::mutex staging_mutex_;
  std::optional<Buffer> staging_;
};

} // namespace sennit::vulkan
