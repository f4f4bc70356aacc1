#include "graph_run.hpp"

#include "trace.hpp"

namespace sennit::layer {

GraphRun::GraphRun(std::shared_ptr<Session> session, Operands operands, uint32_t family)
    : device_(session->device()), session_(std::move(session)), operands_(std::move(operands)) {
  std::vector<Place> places;
  for (size_t i = 0; const Operand& operand : operands_) {
    const GraphResource& resource = session_->pipeline().resources[i++];
    const auto& [buffer, offset] = places.emplace_back(operand.place);
    if (operand.image) {
      ImageCopy copy{operand.image.get(), resource.image->layout, false, buffer->handle(), offset};
      if (is_copied_in(resource)) {
        image_copies_.push_back(copy);
      }
      if (resource.is_output) {
        copy.is_into_image = true;
        image_copies_.push_back(copy);
      }
    } else if (operand.tensor && buffer.get() != &operand.tensor->buffer) {
      plan_copies(resource, operand);
    }
    if (device_.way == Way::cpu) {
      (resource.is_output ? outputs_ : inputs_)
          .push_back(Tensor::borrow(resource.type, buffer->host_address() + offset));
    }
  }
  if (device_.way == Way::shaders) {
    execution_ = session_->execution_for(places);
    if (device_.trace) {
      profiler_.emplace(*execution_, device_.physical.families.at(family).timestampValidBits);
    }
  }
}

bool GraphRun::is_copied_in(const GraphResource& resource) const {
  // Conditional rendering skips shaders but no copy, so the outputs must get back what they held.
  return !resource.is_output ||
         (device_.way == Way::shaders && device_.vk.vkCmdBeginConditionalRenderingEXT != nullptr);
}

void GraphRun::plan_copies(const GraphResource& resource, const Operand& operand) {
  const Buffer* const own = &operand.tensor->buffer;
  const Buffer* const staged = operand.place.buffer.get();
  if (device_.way == Way::cpu) {
    // This maps the memory, so that nothing is left to fail in the run.
    own->host_address();
  }
  std::vector runs = list_runs(operand.tensor->layout, TensorLayout::packed(resource.type));
  for (VkBufferCopy& run : runs) {
    run.dstOffset += operand.place.offset;
  }
  if (is_copied_in(resource)) {
    copies_in_.push_back({own, staged, runs});
  }
  if (resource.is_output) {
    for (VkBufferCopy& run : runs) {
      std::swap(run.srcOffset, run.dstOffset);
    }
    copies_out_.push_back({staged, own, std::move(runs)});
  }
}

void GraphRun::record_start(VkCommandBuffer commands) const {
  record_image_copies(commands, false);
  if (device_.way == Way::shaders) {
    record_copies(commands, copies_in_);
    profiler_ ? profiler_->record(commands) : execution_->record(commands);
  }
}

void GraphRun::run_on_host() const {
  std::vector<StepTime> times;
  if (profiler_) {
    times = profiler_->times();
  } else {
    copy_on_host(copies_in_);
    if (device_.trace) {
      times = session_->cpu_execution().profile(inputs_, outputs_);
    } else {
      session_->cpu_execution().run(inputs_, outputs_);
    }
    copy_on_host(copies_out_);
  }
  if (device_.trace) {
    device_.trace->add(session_->pipeline(), times);
  }
}

void GraphRun::record_end(VkCommandBuffer commands) const {
  if (device_.way == Way::shaders) {
    record_copies(commands, copies_out_);
  }
  record_image_copies(commands, true);
}

void GraphRun::record_image_copies(VkCommandBuffer commands, bool into_images) const {
  for (const ImageCopy& copy : image_copies_) {
    if (copy.is_into_image == into_images) {
      record_image_copy(device_.vk, commands, copy);
    }
  }
}

/// The application's barriers name compute shaders, so these copies chain on to that stage.
void GraphRun::record_copies(VkCommandBuffer commands, const std::vector<Copy>& copies) const {
  if (copies.empty()) {
    return;
  }
  const DeviceCommands& vk = device_.vk;
  record_barrier(vk, commands, VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
                 VK_PIPELINE_STAGE_2_COPY_BIT);
  for (const Copy& copy : copies) {
    vk.vkCmdCopyBuffer(commands, copy.from->handle(), copy.to->handle(), copy.runs.size(),
                       copy.runs.data());
  }
  record_barrier(vk, commands, VK_PIPELINE_STAGE_2_COPY_BIT,
                 VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT);
}

void GraphRun::copy_on_host(const std::vector<Copy>& copies) {
  for (const Copy& copy : copies) {
    const std::byte* const from = copy.from->host_address();
    std::byte* const to = copy.to->host_address();
    for (const VkBufferCopy& run : copy.runs) {
      std::copy_n(from + run.srcOffset, run.size, to + run.dstOffset);
    }
  }
}

} // namespace sennit::layer
