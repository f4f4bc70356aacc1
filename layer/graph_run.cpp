#include "graph_run.hpp"

#include <sennit/vulkan.hpp>

namespace sennit::layer {
namespace {

/// A copy between a tensor with gaps and its packed place in the session.
struct StagingCopy {
  const Buffer* from;
  const Buffer* to;
  std::vector<VkBufferCopy> runs;
};

enum class Transfer { inputs_in, all_in, outputs_out };

std::vector<StagingCopy> list_copies(const Session& session, const BoundTensors& tensors,
                                     Transfer transfer) {
  const bool goes_out = transfer == Transfer::outputs_out;
  std::vector<StagingCopy> copies;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const GraphResource& resource = session.pipeline().resources[i];
    if (!resource.staging || (transfer != Transfer::all_in && resource.is_output != goes_out)) {
      continue;
    }
    StagingCopy copy{&tensors[i]->buffer, &session.memory(),
                     list_runs(tensors[i]->layout, TensorLayout::packed(resource.layout.type))};
    for (VkBufferCopy& run : copy.runs) {
      run.dstOffset += *resource.staging;
      if (goes_out) {
        std::swap(run.srcOffset, run.dstOffset);
      }
    }
    if (goes_out) {
      std::swap(copy.from, copy.to);
    }
    copies.push_back(std::move(copy));
  }
  return copies;
}

/// One run of a graph on the CPU, as often as its command buffer is submitted.
class HostRun {
public:
  HostRun(std::shared_ptr<Session> session, BoundTensors tensors)
      : session_(std::move(session)), tensors_(std::move(tensors)),
        before_(list_copies(*session_, tensors_, Transfer::inputs_in)),
        after_(list_copies(*session_, tensors_, Transfer::outputs_out)) {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const GraphResource& resource = session_->pipeline().resources[i];
      // This maps the memory, so that nothing is left to fail in the run.
      std::byte* const own = tensors_[i]->buffer.host_address();
      std::byte* const data =
          resource.staging ? session_->memory().host_address() + *resource.staging : own;
      (resource.is_output ? outputs_ : inputs_)
          .push_back(Tensor::borrow(resource.layout.type, data));
    }
  }

  void run() const {
    perform(before_);
    session_->run(inputs_, outputs_);
    perform(after_);
  }

private:
  static void perform(const std::vector<StagingCopy>& copies) {
    for (const StagingCopy& copy : copies) {
      const std::byte* const from = copy.from->host_address();
      std::byte* const to = copy.to->host_address();
      for (const VkBufferCopy& run : copy.runs) {
        std::copy_n(from + run.srcOffset, run.size, to + run.dstOffset);
      }
    }
  }

  std::shared_ptr<Session> session_;
  BoundTensors tensors_;
  std::vector<StagingCopy> before_;
  std::vector<StagingCopy> after_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

/// The application's barriers name compute shaders, so these copies chain on to that stage.
void record_copies(const DeviceCommands& vk, VkCommandBuffer commands,
                   const std::vector<StagingCopy>& copies) {
  if (copies.empty()) {
    return;
  }
  record_barrier(vk, commands, VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
                 VK_PIPELINE_STAGE_2_COPY_BIT);
  for (const StagingCopy& copy : copies) {
    vk.vkCmdCopyBuffer(commands, copy.from->handle(), copy.to->handle(), copy.runs.size(),
                       copy.runs.data());
  }
  record_barrier(vk, commands, VK_PIPELINE_STAGE_2_COPY_BIT,
                 VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT);
}

} // namespace

HostWork make_host_run(std::shared_ptr<Session> session, BoundTensors tensors) {
  return [run = std::make_shared<HostRun>(std::move(session), std::move(tensors))] { run->run(); };
}

std::shared_ptr<const void> record_shaders(const DeviceCommands& vk, VkCommandBuffer commands,
                                           Session& session, const BoundTensors& tensors) {
  std::shared_ptr<const VulkanExecution> execution = session.execution_for(tensors);
  // Conditional rendering skips shaders but no copy, so the outputs must get back what they held.
  const bool may_be_skipped = vk.vkCmdBeginConditionalRenderingEXT != nullptr;
  record_copies(
      vk, commands,
      list_copies(session, tensors, may_be_skipped ? Transfer::all_in : Transfer::inputs_in));
  execution->record(commands);
  record_copies(vk, commands, list_copies(session, tensors, Transfer::outputs_out));
  return execution;
}

} // namespace sennit::layer
