// The memory in which a graph runs.
#pragma once

#include "graph.hpp"
#include "tensors.hpp"

#include <list>

namespace sennit {
class VulkanExecution;
}

namespace sennit::layer {

/// Where a plan finds a packed tensor.
struct Place {
  std::shared_ptr<const Buffer> buffer;
  VkDeviceSize offset = 0;

  bool operator==(const Place&) const = default;
};

class Session {
public:
  Session(Device& device, std::shared_ptr<const GraphPipeline> graph);

  const Device& device() const { return device_; }
  const GraphPipeline& pipeline() const { return *pipeline_; }
  const Buffer& memory() const { return *memory_; }
  void bind(VkDeviceMemory memory, VkDeviceSize offset);

  /// For a copy of that resource. If the pipeline did not foresee one, the first call allocates
  /// memory of the layer's own, and warns that the resource `surprise`.
  Place staging_place(size_t resource, const std::string& surprise);

  /// Only for `Way::cpu`, and for one thread at a time.
  Execution& cpu_execution() { return on_cpu_.value(); }
  /// Only for `Way::shaders`. There is a place for each of the pipeline's resources.
  std::shared_ptr<const VulkanExecution> execution_for(const std::vector<Place>& places);

private:
  struct Bound {
    std::vector<std::pair<std::weak_ptr<const Buffer>, VkDeviceSize>> places;
    std::shared_ptr<const VulkanExecution> execution;
  };

  Bound make_execution(const std::vector<Place>& places) const;

  Device& device_;
  std::shared_ptr<const GraphPipeline> pipeline_;
  std::shared_ptr<Buffer> memory_;
  std::optional<Execution> on_cpu_;
  /// Guards the members below it.
  std::mutex mutex_;
  /// By resource.
  std::map<size_t, std::shared_ptr<const Buffer>> own_staging_;
  /// Applications record the same few dispatches for every frame. The latest is first.
  std::list<Bound> recent_;
};

} // namespace sennit::layer
