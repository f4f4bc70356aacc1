// Compiling for an application's Vulkan device, and recording into its command buffers.
#include <sennit/vulkan.hpp>

#include "api/state.hpp"
#include "base/error.hpp"
#include "compile/devices.hpp"
#include "graph/checks.hpp"
#include "runtime/context.hpp"
#include "runtime/offenders.hpp"
#include "runtime/vulkan/bound_program.hpp"
#include "runtime/vulkan/commands.hpp"
#include "runtime/vulkan/executable.hpp"
#include "runtime/vulkan/features.hpp"
#include "runtime/vulkan/step_timer.hpp"

#include <algorithm>

namespace sennit {
namespace {

constexpr int64_t word_bytes = 4;

vulkan::SharedDevice borrow_device(const VulkanDeviceInfo& info) {
  require(info.instance != VK_NULL_HANDLE && info.physical_device != VK_NULL_HANDLE &&
              info.device != VK_NULL_HANDLE && info.get_instance_proc_addr != nullptr &&
              info.get_device_proc_addr != nullptr,
          "a VulkanDevice needs an instance, a physical device, a device, and both functions that "
          "look up commands");
  vulkan::Hardware hardware =
      vulkan::describe({info.get_instance_proc_addr, info.instance}, info.physical_device);
  vulkan::Features(info.create_info != nullptr ? *info.create_info : VkDeviceCreateInfo{})
      .copy_to(hardware.target);
  const auto device =
      std::make_shared<vulkan::Device>(info.device, info.get_device_proc_addr, hardware);
  device->lent_queue = info.run_commands;
  return device;
}

vulkan::Program program_of(const runtime::Stage& stage, const Valuation& sizes) {
  const auto* executable = dynamic_cast<const vulkan::Executable*>(stage.executable.get());
  require(executable != nullptr && !executable->program().device->queue,
          "the plan was not compiled through a VulkanDevice");
  require(stage.hidden.keys.empty(),
          "the model draws random numbers, which recorded commands would repeat in every run");
  return executable->program().with_sizes(sizes);
}

/// Checks each of the application's ranges, also against those before it.
class RangeChecker {
public:
  explicit RangeChecker(const vulkan::Target& target)
      : alignment_(std::max(target.buffer_alignment, word_bytes)) {}

  vulkan::Address admit(const std::string& name, VulkanRange range, size_t bytes, bool is_written) {
    if (bytes == 0) {
      return {};
    }
    const VkDeviceSize needed = round_up(bytes, word_bytes);
    require(range.buffer != VK_NULL_HANDLE, name, " has no buffer");
    require(range.offset % alignment_ == 0, name, ": the offset ", range.offset,
            " is no multiple of ", alignment_);
    require(range.bytes >= needed, name, ": expected ", needed, " bytes, but got ", range.bytes);
    range.bytes = needed;
    for (const Admitted& other : admitted_) {
      require(!(is_written || other.is_written) || !overlap(range, other.range), name,
              " shares memory with ", other.name);
    }
    admitted_.push_back({name, range, is_written});
    return {range.buffer, range.offset};
  }

  std::vector<vulkan::Address> admit_all(std::string_view role,
                                         const std::vector<TensorInfo>& declared,
                                         const std::vector<VulkanRange>& ranges,
                                         std::span<const size_t> sizes, bool are_written) {
    require(ranges.size() == sizes.size(), "expected ", sizes.size(), ' ', role, "s, but got ",
            ranges.size());
    std::vector<vulkan::Address> addresses;
    for (size_t i = 0; i < ranges.size(); ++i) {
      addresses.push_back(
          admit(text(role, " '", declared[i].name, "'"), ranges[i], sizes[i], are_written));
    }
    return addresses;
  }

private:
  struct Admitted {
    std::string name;
    VulkanRange range;
    bool is_written;
  };

  static bool overlap(const VulkanRange& a, const VulkanRange& b) {
    return a.buffer == b.buffer && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
  }

  VkDeviceSize alignment_;
  std::vector<Admitted> admitted_;
};

/// Where runs leave the results of a plan's checks, for the host to read.
class CheckResults {
public:
  CheckResults(const vulkan::SharedDevice& device, const runtime::HiddenOperands& hidden)
      : checks_(hidden.checks), stride_(vulkan::padded_for_binding(*device, sizeof(int64_t))),
        buffer_(device, checks_.size() * stride_, vulkan::Memory::host, "the checks' results") {
    for (size_t i = 0; i < checks_.size(); ++i) {
      runtime::clear_offender(result(i));
    }
    buffer_.publish_host_writes();
  }

  void append_addresses(std::vector<vulkan::Address>& outputs) const {
    for (size_t i = 0; i < checks_.size(); ++i) {
      outputs.push_back(buffer_.at(i * stride_));
    }
  }

  void require_passed(const Valuation& sizes) const {
    buffer_.fetch_device_writes();
    for (size_t i = 0; i < checks_.size(); ++i) {
      runtime::require_no_offender(result(i), checks_[i].expectation, sizes);
    }
  }

private:
  Tensor result(size_t index) const {
    return Tensor::borrow(checks_[index].offender, buffer_.data() + index * stride_);
  }

  const std::vector<runtime::HiddenOperands::Check>& checks_;
  size_t stride_;
  vulkan::Buffer buffer_;
};

/// The hidden inputs that follow from open sizes.
std::optional<vulkan::Buffer> store_lists(const vulkan::SharedDevice& device,
                                          const runtime::HiddenOperands& hidden,
                                          const Valuation& sizes,
                                          std::vector<vulkan::Address>& inputs) {
  std::vector<Tensor> lists;
  size_t bytes = 0;
  for (const runtime::HiddenOperands::List& list : hidden.lists) {
    runtime::fill(lists.emplace_back(list.element, Shape{0}), list, sizes);
    bytes += vulkan::padded_for_binding(*device, lists.back().bytes());
  }
  if (lists.empty()) {
    return std::nullopt;
  }
  vulkan::Buffer buffer(device, bytes, vulkan::Memory::shared, "the lists of sizes");
  for (size_t offset = 0; const Tensor& list : lists) {
    std::copy_n(list.data(), list.bytes(), buffer.data() + offset);
    inputs.push_back(buffer.at(offset));
    offset += vulkan::padded_for_binding(*device, list.bytes());
  }
  buffer.publish_host_writes();
  return buffer;
}

} // namespace

struct [[gnu::visibility("hidden")]] VulkanDevice::State {
  vulkan::SharedDevice device;
};

VulkanDevice::VulkanDevice(const VulkanDeviceInfo& info)
    : state_(std::make_shared<State>(borrow_device(info))) {}

CompiledModel VulkanDevice::compile(const Model& model, const CompileOptions& options,
                                    VkPipelineCache cache) const {
  return {model, options, pipeline::make_vulkan_backend(options, state_->device, cache)};
}

struct [[gnu::visibility("hidden")]] VulkanExecution::State {
  /// Keeps the stage alive.
  Plan plan;
  vulkan::Program program;
  std::optional<vulkan::Buffer> own_arena;
  std::optional<vulkan::Buffer> lists;
  std::optional<CheckResults> checks;
  std::optional<vulkan::BoundProgram> bound;

  /// `timer` may be null.
  void record(VkCommandBuffer commands, const vulkan::StepTimer* timer) const {
    vulkan::record_barrier(*program.device, commands, vulkan::Agent::shader, vulkan::Agent::shader);
    timer != nullptr ? timer->record(commands, *bound) : bound->record(commands);
    if (checks) {
      vulkan::record_barrier(*program.device, commands, vulkan::Agent::shader, vulkan::Agent::host);
    }
  }
};

VkDeviceSize VulkanExecution::arena_bytes(const Plan& plan) {
  return program_of(plan.state_->stage(), plan.state_->sizes).arena_bytes;
}

VulkanExecution::VulkanExecution(const Plan& plan, const std::vector<VulkanRange>& inputs,
                                 const std::vector<VulkanRange>& outputs,
                                 const std::optional<VulkanRange>& arena) {
  const Valuation& sizes = plan.state_->sizes;
  const auto state = std::make_shared<State>(plan, program_of(plan.state_->stage(), sizes));
  const vulkan::Program& program = state->program;
  const ModelInfo& info = plan.state_->engine->info();
  const runtime::HiddenOperands& hidden = plan.state_->stage().hidden;
  RangeChecker checker(program.device->hardware.target);
  vulkan::Places places;
  places.inputs =
      checker.admit_all("input", info.inputs, inputs,
                        std::span(program.input_bytes).first(hidden.visible_inputs), false);
  places.outputs =
      checker.admit_all("output", info.outputs, outputs,
                        std::span(program.output_bytes).first(hidden.visible_outputs), true);
  state->lists = store_lists(program.device, hidden, sizes, places.inputs);
  if (!hidden.checks.empty()) {
    state->checks.emplace(program.device, hidden).append_addresses(places.outputs);
  }
  if (arena) {
    places.arena = checker.admit("the arena", *arena, program.arena_bytes, true);
  } else {
    state->own_arena.emplace(program.device, program.arena_bytes, vulkan::Memory::device,
                             "the arena");
    places.arena = state->own_arena->at(0);
  }
  state->bound.emplace(program, places);
  state_ = state;
}

void VulkanExecution::record(VkCommandBuffer commands) const {
  state_->record(commands, nullptr);
}

void VulkanExecution::check_inputs() const {
  if (state_->checks) {
    runtime::for_model(state_->plan.state_->engine->name(),
                       [&] { state_->checks->require_passed(state_->plan.state_->sizes); });
  }
}

struct [[gnu::visibility("hidden")]] VulkanProfiler::State {
  std::shared_ptr<const VulkanExecution::State> execution;
  size_t steps;
  vulkan::StepTimer timer;
};

VulkanProfiler::VulkanProfiler(const VulkanExecution& execution, uint32_t timestamp_bits)
    : state_(
          std::make_shared<State>(execution.state_, execution.state_->plan.explain().steps.size(),
                                  vulkan::StepTimer(execution.state_->program, timestamp_bits))) {}

void VulkanProfiler::record(VkCommandBuffer commands) const {
  state_->execution->record(commands, &state_->timer);
}

std::vector<StepTime> VulkanProfiler::times() const {
  return sum_by_step(state_->execution->program, state_->timer.read(), state_->steps);
}

} // namespace sennit
