// Dispatches a data graph, in either way.
#include "command_buffer.hpp"
#include "descriptors.hpp"
#include "sessions.hpp"

#include <sennit/vulkan.hpp>

namespace sennit::layer {
namespace {

std::shared_ptr<const TensorObject> find_tensor(const CommandBuffer& commands,
                                                const GraphResource& resource) {
  const auto set = commands.graph_sets.find(resource.binding.set);
  require(set != commands.graph_sets.end() && set->second, "no set with tensors is bound for it");
  const auto view = set->second->find(resource.binding.binding, resource.array_element);
  require(view != nullptr, "its descriptor has no tensor");
  const TensorLayout& given = view->tensor->layout;
  const TensorType& expected = resource.layout.type;
  require(can_stand_for(view->element, expected.element) && given.type.shape == expected.shape,
          "the pipeline is for ", expected, ", but got ",
          TensorType{view->element, given.type.shape});
  require(resource.staging || given.is_packed(),
          "the pipeline is for a packed tensor, but got the strides ", join(given.strides));
  require(view->tensor->buffer.is_bound(), "its tensor has no memory");
  return view->tensor;
}

BoundTensors find_tensors(const CommandBuffer& commands, const Session& session) {
  const std::vector<GraphResource>& resources = session.pipeline().resources;
  BoundTensors tensors;
  for (const GraphResource& resource : resources) {
    const auto tensor =
        with_context(resource.title, [&] { return find_tensor(commands, resource); });
    require(!tensor->buffer.overlaps(session.memory()), resource.title,
            " shares memory with the session");
    // The inputs come first.
    for (size_t i = 0; resource.is_output && i < tensors.size(); ++i) {
      require(!tensor->buffer.overlaps(tensors[i]->buffer), resource.title, " shares memory with ",
              resources[i].title);
    }
    tensors.push_back(tensor);
  }
  return tensors;
}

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
void record_copies(const CommandBuffer& commands, const std::vector<StagingCopy>& copies) {
  if (copies.empty()) {
    return;
  }
  commands.barrier(VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_2_COPY_BIT);
  for (const StagingCopy& copy : copies) {
    commands.vk.vkCmdCopyBuffer(commands.part, copy.from->handle(), copy.to->handle(),
                                copy.runs.size(), copy.runs.data());
  }
  commands.barrier(VK_PIPELINE_STAGE_2_COPY_BIT, VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT);
}

void record_shaders(CommandBuffer& commands, Session& session, const BoundTensors& tensors) {
  const std::shared_ptr<const VulkanExecution> execution = session.execution_for(tensors);
  commands.retained.push_back(execution);
  // Conditional rendering skips shaders but no copy, so the outputs must get back what they held.
  const bool may_be_skipped = commands.vk.vkCmdBeginConditionalRenderingEXT != nullptr;
  record_copies(commands, list_copies(session, tensors,
                                      may_be_skipped ? Transfer::all_in : Transfer::inputs_in));
  execution->record(commands.part);
  record_copies(commands, list_copies(session, tensors, Transfer::outputs_out));
  commands.restore_state();
}

void dispatch(CommandBuffer& commands, VkDataGraphPipelineSessionARM handle,
              const VkDataGraphPipelineDispatchInfoARM*) {
  const std::shared_ptr<Session> session = commands.device.sessions.at(handle);
  require(commands.graph.get() == &session->pipeline(), "the session's pipeline is not bound");
  require(session->memory().is_bound(), "the session has no memory");
  BoundTensors tensors = find_tensors(commands, *session);
  if (commands.device.way == Way::cpu) {
    commands.cut([work = std::make_shared<HostRun>(session, std::move(tensors))] { work->run(); });
  } else {
    record_shaders(commands, *session, tensors);
  }
}

} // namespace

Hooks dispatch_hooks() {
  return {SENNIT_HOOK(vkCmdDispatchDataGraphARM, dispatch)};
}

} // namespace sennit::layer
