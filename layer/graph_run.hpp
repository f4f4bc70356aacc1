// One dispatch of a graph on given operands, in either way.
//
// It has three parts: commands, work on the host, and commands again. The graph runs in the first
// by shaders, and in the second on the CPU. Operands are staged around it.
#pragma once

#include "image_views.hpp"
#include "operands.hpp"

#include <sennit/vulkan.hpp>

namespace sennit::layer {

/// It must live as long as its commands may run, which they can do any number of times.
class GraphRun {
public:
  /// `family` is that of the queues that may run it.
  GraphRun(std::shared_ptr<Session> session, Operands operands, uint32_t family);

  const Operands& operands() const { return operands_; }

  void record_start(VkCommandBuffer commands) const;
  /// Only if the device `has_host_work`.
  void run_on_host() const;
  void record_end(VkCommandBuffer commands) const;

private:
  /// Between a tensor and its place.
  struct Copy {
    const Buffer* from;
    const Buffer* to;
    std::vector<VkBufferCopy> runs;
  };

  bool is_copied_in(const GraphResource& resource) const;
  void plan_copies(const GraphResource& resource, const Operand& operand);
  void record_image_copies(VkCommandBuffer commands, bool into_images) const;
  void record_copies(VkCommandBuffer commands, const std::vector<Copy>& copies) const;
  static void copy_on_host(const std::vector<Copy>& copies);

  const Device& device_;
  std::shared_ptr<Session> session_;
  Operands operands_;
  std::vector<Copy> copies_in_;
  std::vector<Copy> copies_out_;
  std::vector<ImageCopy> image_copies_;
  // For `Way::cpu`.
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  // For `Way::shaders`.
  std::shared_ptr<const VulkanExecution> execution_;
  std::optional<VulkanProfiler> profiler_;
};

} // namespace sennit::layer
