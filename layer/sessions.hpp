// The memory in which a graph runs.
#pragma once

#include "graph.hpp"
#include "tensors.hpp"

#include <list>

namespace sennit {
class VulkanExecution;
}

namespace sennit::layer {

/// In the order of a pipeline's resources.
using BoundTensors = std::vector<std::shared_ptr<const TensorObject>>;

class Session {
public:
  Session(Device& device, std::shared_ptr<const GraphPipeline> graph);

  const GraphPipeline& pipeline() const { return *pipeline_; }
  const Buffer& memory() const { return memory_; }
  void bind(VkDeviceMemory memory, VkDeviceSize offset);

  /// Only for `Way::cpu`, and for one thread at a time. The tensors are packed.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  /// Only for `Way::shaders`. It reads and writes the staging places of tensors that have any.
  std::shared_ptr<const VulkanExecution> execution_for(const BoundTensors& tensors);

private:
  struct Bound {
    std::vector<std::weak_ptr<const TensorObject>> tensors;
    std::shared_ptr<const VulkanExecution> execution;
  };

  std::shared_ptr<const VulkanExecution> make_execution(const BoundTensors& tensors) const;

  Way way_;
  std::shared_ptr<const GraphPipeline> pipeline_;
  Buffer memory_;
  std::optional<Execution> on_cpu_;
  std::mutex mutex_;
  /// Applications record the same few dispatches for every frame. The latest is first.
  std::list<Bound> recent_;
};

} // namespace sennit::layer
