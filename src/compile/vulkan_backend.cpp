#include "compile/vulkan_backend.hpp"

#include "backend/vulkan/backend.hpp"
#include "base/error.hpp"
#include "base/thread_count.hpp"
#include "base/thread_pool.hpp"
#include "compile/kernel_cache.hpp"
#include "runtime/vulkan/executor.hpp"
#include "spirv/binary.hpp"

#include <thread>

namespace sennit::api {
namespace {

class VulkanRunner final : public Runner {
public:
  VulkanRunner(std::shared_ptr<const vulkan::Program> program, size_t steps)
      : steps_(steps), work_(std::make_shared<Work>(std::move(program))) {}

  /// Whoever stopped a run should not have to wait for it here.
  ~VulkanRunner() override {
    if (!work_->executor.is_busy()) {
      return;
    }
    const auto settle = [work = work_] { work->executor.settle(never_stopped); };
    try {
      std::thread(settle).detach();
    } catch (const std::exception&) {
      settle();
    }
  }

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    work_->executor.run(inputs, outputs);
  }

  std::vector<StepTime> profile(std::span<const Tensor> inputs,
                                std::span<const Tensor> outputs) override {
    const std::vector<double> durations = work_->executor.profile(inputs, outputs);
    std::vector<StepTime> times(steps_);
    for (size_t i = 0; i < durations.size(); ++i) {
      times[work_->program->dispatches[i].step].duration_ms += durations[i];
    }
    for (size_t i = 1; i < times.size(); ++i) {
      times[i].start_ms = times[i - 1].start_ms + times[i - 1].duration_ms;
    }
    return times;
  }

  void poison() override { work_->executor.poison(); }

private:
  /// All that the device uses during a run.
  struct Work {
    explicit Work(std::shared_ptr<const vulkan::Program> shared)
        : program(std::move(shared)), executor(*program) {}

    std::shared_ptr<const vulkan::Program> program;
    vulkan::Executor executor;
  };

  size_t steps_;
  std::shared_ptr<Work> work_;
};

vulkan::Settings make_settings(const CompileOptions& options, const plan::VulkanTarget& target) {
  require(options.target == "host", "the target '", options.target,
          "' is an instruction set of the device 'cpu', not of a Vulkan device");
  vulkan::Settings settings{target};
  settings.target.is_cpu = target.is_cpu && !options.disabled.contains("cpu-tiles");
  settings.f16 = options.precision == Precision::f16 && target.has_f16 && target.has_16_bit_storage;
  settings.vectorizer = vectorizer_options(options);
  return settings;
}

vulkan::ForEach on_threads(int threads) {
  return [threads](size_t count, const std::function<void(size_t)>& body) {
    cpu::parallel_for(count, threads, [&](size_t index, int) { body(index); });
  };
}

vulkan::TensorSizes tensor_sizes(const graph::Graph& graph) {
  const auto sizes_of = [&](const graph::NodeIds& nodes) {
    std::vector<size_t> sizes;
    for (const graph::NodeId id : nodes) {
      sizes.push_back(graph[id].type.bytes());
    }
    return sizes;
  };
  return {sizes_of(graph.inputs), sizes_of(graph.outputs)};
}

/// Dividing the steps of a far larger plan among bindings would take long, and be in vain.
void require_room(const plan::Schedule& schedule, size_t most_bytes) {
  const auto require_room_for = [&](std::string_view purpose, size_t bytes) {
    if (bytes > most_bytes) {
      fail_resource("cannot allocate ", bytes, " bytes for ", purpose,
                    ": the Vulkan device allocates at most ", most_bytes, " at once");
    }
  };
  for (const plan::Root& root : schedule.roots) {
    if (root.space == plan::Space::input || root.space == plan::Space::output) {
      require_room_for(text("an ", name_of(root.space)), root.bytes());
    }
  }
  require_room_for("the arena", schedule.arena_bytes);
}

std::string disassemble(const vulkan::Compilation& compilation) {
  std::set<size_t> seen;
  std::string out;
  for (const plan::Dispatch& dispatch : compilation.program.dispatches) {
    if (seen.insert(dispatch.shader).second) {
      out += text("; step ", dispatch.step, ": ", compilation.steps[dispatch.step].kind, '\n',
                  spirv::disassemble(compilation.program.shaders[dispatch.shader].words), '\n');
    }
  }
  return out;
}

class VulkanBackend final : public Backend {
public:
  VulkanBackend(const CompileOptions& options, const vulkan::SharedDevice& device,
                VkPipelineCache cache)
      : precision_(options.precision), settings_(make_settings(options, device->hardware.target)),
        most_allocation_bytes_(device->hardware.most_allocation_bytes),
        loader_(device, {cache, open_kernel_cache(options.cache)},
                on_threads(cpu::choose_thread_count(options.threads))) {}

  std::string target_name() const override { return settings_.target.name; }

  std::vector<std::string> notices() const override {
    if (precision_ == Precision::bf16) {
      return {"the Vulkan back end has no bf16 arithmetic, so it computes in f32"};
    }
    if (precision_ == Precision::f16 && !settings_.f16) {
      return {text("the device '", target_name(), "' has no f16, so it computes in f32")};
    }
    return {};
  }

  CompileStatistics statistics() const override { return loader_.statistics(); }
  /// A device need not fuse a multiply-add, which the second relies on.
  std::set<std::string> skipped_passes() const override {
    return {"attention", "cheapen-rounding"};
  }
  ElementType feature_element() const override {
    return settings_.f16 ? ElementType::f16 : ElementType::f32;
  }

  Compilation compile(const graph::Graph& graph, const plan::Schedule& schedule) override {
    require_room(schedule, most_allocation_bytes_);
    vulkan::Compilation made = vulkan::compile(graph, schedule, settings_);
    vulkan::Program program = loader_.load(made.program, tensor_sizes(graph));
    Compilation result{nullptr, std::move(made.steps), program.arena_bytes};
    result.executable = std::make_unique<VulkanExecutable>(std::move(program), result.steps.size());
    for (const plan::DeviceConstant& constant : made.program.constants) {
      result.constant_bytes += constant.bytes;
    }
    return result;
  }

  std::string dump(const graph::Graph& graph, const plan::Schedule& schedule,
                   const std::string& stage) const override {
    require_room(schedule, most_allocation_bytes_);
    if (stage == "kernel") {
      return vulkan::dump_kernels(graph, schedule, settings_);
    }
    require(stage == "assembly", "a Vulkan device has no stage '", stage,
            "': after place come kernel and assembly");
    return disassemble(vulkan::compile(graph, schedule, settings_));
  }

private:
  std::optional<Precision> precision_;
  vulkan::Settings settings_;
  size_t most_allocation_bytes_;
  vulkan::ProgramLoader loader_;
};

} // namespace

std::unique_ptr<Runner> VulkanExecutable::make_runner(std::byte* arena) const {
  require(arena == nullptr, "a plan for a Vulkan device cannot use an arena in host memory");
  require(program_->device->queue != nullptr,
          "the plan is for an application's Vulkan device: run it through a VulkanExecution");
  return std::make_unique<VulkanRunner>(program_, steps_);
}

std::unique_ptr<Backend> make_vulkan_backend(const CompileOptions& options,
                                             const vulkan::SharedDevice& device,
                                             VkPipelineCache cache) {
  return std::make_unique<VulkanBackend>(options, device, cache);
}

} // namespace sennit::api
