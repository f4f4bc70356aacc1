#include "runtime/vulkan/executable.hpp"

#include "base/error.hpp"
#include "base/stop.hpp"
#include "runtime/vulkan/executor.hpp"

#include <thread>

namespace sennit::vulkan {
namespace {

class VulkanRunner final : public runtime::Runner {
public:
  VulkanRunner(const Program& program, size_t steps, std::shared_ptr<const Residence> residence)
      : program_(program), steps_(steps), residence_(std::move(residence)) {}

  /// Whoever stopped a run should not have to wait for it here.
  ~VulkanRunner() override {
    if (!executor_ || !executor_->is_busy()) {
      return;
    }
    const auto settle = [executor = executor_] { executor->settle(never_stopped); };
    try {
      std::thread(settle).detach();
    } catch (const std::exception&) {
      settle();
    }
  }

  void bind(const Valuation& sizes) override {
    if (executor_) {
      executor_->replace(program_.with_sizes(sizes));
    } else {
      executor_ = std::make_shared<Executor>(program_.with_sizes(sizes), residence_);
    }
  }

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    executor_->run(inputs, outputs);
  }

  std::vector<StepTime> profile(std::span<const Tensor> inputs,
                                std::span<const Tensor> outputs) override {
    return sum_by_step(executor_->program(), executor_->profile(inputs, outputs), steps_);
  }

  void poison() override { executor_->poison(); }

private:
  const Program& program_;
  size_t steps_;
  std::shared_ptr<const Residence> residence_;
  /// It holds all that the device uses during a run, which may outlast the runner if it is stopped.
  std::shared_ptr<Executor> executor_;
};

} // namespace

std::unique_ptr<runtime::Runner> Executable::make_runner(std::byte* arena) const {
  require(arena == nullptr, "a plan for a Vulkan device cannot use an arena in host memory");
  require(program_.device->queue != nullptr,
          "the plan is for an application's Vulkan device: run it through a VulkanExecution");
  return std::make_unique<VulkanRunner>(program_, steps_, residence_);
}

} // namespace sennit::vulkan
