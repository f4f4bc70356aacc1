#include "runtime/vulkan/executable.hpp"

#include "base/error.hpp"
#include "base/stop.hpp"
#include "runtime/vulkan/executor.hpp"

#include <thread>

namespace sennit::vulkan {
namespace {

class VulkanRunner final : public runtime::Runner {
public:
  VulkanRunner(std::shared_ptr<const Program> program, size_t steps)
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
    return sum_by_step(*work_->program, work_->executor.profile(inputs, outputs), steps_);
  }

  void poison() override { work_->executor.poison(); }

private:
  /// All that the device uses during a run.
  struct Work {
    explicit Work(std::shared_ptr<const Program> shared)
        : program(std::move(shared)), executor(*program) {}

    std::shared_ptr<const Program> program;
    Executor executor;
  };

  size_t steps_;
  std::shared_ptr<Work> work_;
};

} // namespace

std::unique_ptr<runtime::Runner> Executable::make_runner(std::byte* arena) const {
  require(arena == nullptr, "a plan for a Vulkan device cannot use an arena in host memory");
  require(program_->device->queue != nullptr,
          "the plan is for an application's Vulkan device: run it through a VulkanExecution");
  return std::make_unique<VulkanRunner>(program_, steps_);
}

} // namespace sennit::vulkan
