#include "runtime/vulkan/constants.hpp"

#include "base/denormals.hpp"
#include "runtime/vulkan/commands.hpp"

#include <algorithm>
#include <set>

namespace sennit::vulkan {
namespace {

/// Devices allow few allocations, while each needs as much again for staging.
constexpr size_t usual_block_bytes = size_t{64} << 20;
constexpr std::string_view purpose = "constants";

} // namespace

std::vector<UploadedConstant> Constants::load(const std::vector<DeviceConstant>& constants,
                                              CompileStatistics& statistics) {
  Present present;
  for (const auto& [key, place] : known_) {
    if (std::shared_ptr<const Buffer> block = place.first.lock()) {
      present[key] = {std::move(block), place.second};
    }
  }
  std::erase_if(known_, [&](const auto& entry) { return !present.contains(entry.first); });
  for (const Block& block : gather_missing(constants, present)) {
    const auto buffer = std::make_shared<const Buffer>(upload(block));
    for (const auto& [constant, offset] : block.members) {
      known_[constant->key] = {buffer, offset};
      present[constant->key] = {buffer, offset};
    }
    statistics.constants_packed += std::ssize(block.members);
  }
  std::vector<UploadedConstant> uploaded;
  for (const DeviceConstant& constant : constants) {
    uploaded.emplace_back(present.at(constant.key)).bytes = constant.bytes;
  }
  if (first_.empty()) {
    first_ = uploaded;
  }
  return uploaded;
}

std::vector<Constants::Block>
Constants::gather_missing(const std::vector<DeviceConstant>& constants,
                          const Present& present) const {
  const size_t capacity = std::min(usual_block_bytes, device_->hardware.most_allocation_bytes);
  std::vector<Block> blocks;
  std::set<Digest> seen;
  for (const DeviceConstant& constant : constants) {
    if (present.contains(constant.key) || !seen.insert(constant.key).second) {
      continue;
    }
    const size_t bytes = padded_for_binding(*device_, constant.bytes);
    if (blocks.empty() || blocks.back().bytes + bytes > capacity) {
      blocks.emplace_back();
    }
    blocks.back().members.emplace_back(&constant, blocks.back().bytes);
    blocks.back().bytes += bytes;
  }
  return blocks;
}

Buffer Constants::fill(const Block& block, Memory memory) const {
  Buffer buffer(device_, block.bytes, memory, purpose);
  for_each_(block.members.size(), [&](size_t index) {
    const DenormalMode gradual(false);
    const auto [constant, offset] = block.members[index];
    // Packing scatters its writes, at which uncached memory is very slow.
    std::vector<std::byte> bytes(padded_for_binding(*device_, constant->bytes));
    constant->fill(bytes.data());
    std::ranges::copy(bytes, buffer.data() + offset);
  });
  buffer.publish_host_writes();
  return buffer;
}

Buffer Constants::upload(const Block& block) const {
  const bool can_copy = device_->queue || device_->lent_queue;
  if (device_->hardware.shares_memory || !can_copy) {
    return fill(block, Memory::shared);
  }
  Buffer buffer(device_, block.bytes, Memory::device, purpose);
  const Buffer staging = fill(block, Memory::host);
  run_once(device_, [&](VkCommandBuffer commands) {
    staging.record_copy_to(commands, buffer, 0, buffer.bytes());
    record_barrier(*device_, commands, Agent::transfer, Agent::shader);
  });
  return buffer;
}

} // namespace sennit::vulkan
