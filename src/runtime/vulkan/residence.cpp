#include "runtime/vulkan/residence.hpp"

#include "base/allocation.hpp"
#include "runtime/vulkan/commands.hpp"

#include <algorithm>

namespace sennit::vulkan {

std::shared_ptr<const Buffer> Residence::take_buffer(size_t bytes) {
  constexpr int64_t most_idle_buffers = 8;
  const auto is_idle = [](const auto& buffer) { return buffer.use_count() == 1; };
  const auto found = std::ranges::find_if(buffers_, [&](const auto& buffer) {
    return is_idle(buffer) && buffer->bytes() >= bytes && buffer->bytes() / 2 <= bytes;
  });
  if (found != buffers_.end()) {
    return *found;
  }
  if (std::ranges::count_if(buffers_, is_idle) >= most_idle_buffers) {
    std::erase_if(buffers_, is_idle);
  }
  return buffers_.emplace_back(
      std::make_shared<const Buffer>(device_, bytes, Memory::device, "a stage's output"));
}

Tensor Residence::allocate(const TensorType& type) {
  const std::shared_ptr<std::byte> room = sennit::allocate(type.bytes());
  // The name is given up before the address can be another's.
  const std::shared_ptr<std::byte> owner(
      room.get(), [room, home = weak_from_this()](std::byte* name) {
        if (const std::shared_ptr<Residence> residence = home.lock()) {
          residence->forget(name);
        }
      });
  const std::scoped_lock lock(mutex_);
  residents_.emplace(room.get(), take_buffer(type.bytes()));
  return Tensor::borrow(type, room.get(), owner);
}

void Residence::forget(const std::byte* name) {
  const std::scoped_lock lock(mutex_);
  residents_.erase(name);
}

std::shared_ptr<const Buffer> Residence::find(const Tensor& tensor) const {
  const std::scoped_lock lock(mutex_);
  const auto found = residents_.find(tensor.data());
  return found != residents_.end() ? found->second : nullptr;
}

void Residence::fetch(const Tensor& tensor) {
  const std::shared_ptr<const Buffer> buffer = find(tensor);
  if (!buffer) {
    return;
  }
  const std::scoped_lock lock(staging_mutex_);
  make_room(staging_, device_, tensor.bytes(), Memory::host, "a stage's output");
  run_once(device_, [&](VkCommandBuffer commands) {
    record_barrier(*device_, commands, Agent::shader, Agent::transfer);
    buffer->record_copy_to(commands, *staging_, 0, tensor.bytes());
    record_barrier(*device_, commands, Agent::transfer, Agent::host);
  });
  staging_->fetch_device_writes();
  std::copy_n(staging_->data(), tensor.bytes(), tensor.data());
  forget(tensor.data());
}

} // namespace sennit::vulkan
