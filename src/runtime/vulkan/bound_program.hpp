// A program with descriptor sets that point at one arena, and one place for each input and output.
#pragma once

#include "runtime/vulkan/program.hpp"

namespace sennit::vulkan {

struct Places {
  Address arena;
  std::vector<Address> inputs;
  std::vector<Address> outputs;
};

/// It is immutable, so threads may share it.
class BoundProgram {
public:
  /// `program` and the buffers must outlive it.
  BoundProgram(const Program& program, const Places& places);

  /// Every dispatch, with a barrier between waves, and none before the first or after the last.
  void record(VkCommandBuffer commands) const;
  void record_dispatch(VkCommandBuffer commands, size_t index) const;

private:
  void allocate_sets();
  VkDescriptorBufferInfo resolve(const BufferRange& range, const Places& places) const;

  const Program& program_;
  Owned<VkDescriptorPool> pool_;
  /// By dispatch.
  std::vector<VkDescriptorSet> sets_;
};

} // namespace sennit::vulkan
