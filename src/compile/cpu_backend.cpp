#include "compile/cpu_backend.hpp"

#include "backend/cpu/backend.hpp"
#include "base/text.hpp"
#include "base/thread_count.hpp"
#include "compile/kernel_cache.hpp"
#include "runtime/cpu/executor.hpp"

#include <algorithm>
#include <chrono>

namespace sennit::api {
namespace {

class CpuRunner final : public Runner {
public:
  CpuRunner(const plan::Program& program, int threads, std::byte* arena)
      : steps_(program.launches.size()), executor_(program, threads, arena) {}

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    executor_.run(inputs, outputs);
  }

  std::vector<StepTime> profile(std::span<const Tensor> inputs,
                                std::span<const Tensor> outputs) override {
    using Clock = cpu::Executor::Clock;
    using Milliseconds = std::chrono::duration<double, std::milli>;
    std::vector<Clock::time_point> finished(steps_);
    const Clock::time_point start = Clock::now();
    executor_.run(inputs, outputs, finished);

    std::vector<StepTime> times;
    Clock::time_point before = start;
    for (Clock::time_point end : finished) {
      // Threads read the clock on their own, so a short step can seem to end before it began.
      end = std::max(end, before);
      times.push_back({Milliseconds(before - start).count(), Milliseconds(end - before).count()});
      before = end;
    }
    return times;
  }

  void poison() override { executor_.poison(); }

private:
  size_t steps_;
  cpu::Executor executor_;
};

class CpuExecutable final : public Executable {
public:
  CpuExecutable(plan::Program program, cpu::Settings settings)
      : program_(std::move(program)), settings_(std::move(settings)) {}

  std::unique_ptr<Runner> make_runner(std::byte* arena) const override {
    cpu::require_runnable(settings_.target);
    return std::make_unique<CpuRunner>(program_, settings_.threads, arena);
  }

  bool takes_arena() const override { return true; }

private:
  plan::Program program_;
  cpu::Settings settings_;
};

cpu::Settings make_settings(const CompileOptions& options) {
  cpu::Settings settings{cpu::find_target(options.target),
                         cpu::choose_thread_count(options.threads)};
  settings.winograd = !options.disabled.contains("winograd");
  settings.vectorizer = vectorizer_options(options);
  settings.bf16 = options.precision == Precision::bf16 && settings.target.has_bf16_dot();
  return settings;
}

class CpuBackend final : public Backend {
public:
  explicit CpuBackend(const CompileOptions& options)
      : precision_(options.precision),
        compiler_(make_settings(options), open_kernel_cache(options.cache)) {}

  bool reads_in_place() const override { return true; }
  ElementType feature_element() const override {
    return compiler_.settings().bf16 ? ElementType::bf16 : ElementType::f32;
  }
  std::string target_name() const override { return compiler_.settings().target.name; }

  std::vector<std::string> notices() const override {
    if (precision_ == Precision::f16) {
      return {"the CPU back end has no f16 arithmetic, so it computes in f32"};
    }
    if (precision_ == Precision::bf16 && !compiler_.settings().bf16) {
      return {
          text("the target '", target_name(), "' has no bf16 dot product, so it computes in f32")};
    }
    return {};
  }

  CompileStatistics statistics() const override { return compiler_.statistics(); }

  Compilation compile(const graph::Graph& graph, const plan::Schedule& schedule) override {
    cpu::Compilation made = compiler_.compile(graph, schedule);
    return {.executable =
                std::make_unique<CpuExecutable>(std::move(made.program), compiler_.settings()),
            .steps = std::move(made.steps),
            .arena_bytes = schedule.arena_bytes,
            .constant_bytes = made.constant_bytes,
            .own_constant_bytes = made.own_constant_bytes};
  }

  std::string dump(const graph::Graph& graph, const plan::Schedule& schedule,
                   const std::string& stage) const override {
    if (stage == "vectorize") {
      return compiler_.dump_vectorization(graph, schedule);
    }
    if (stage == "kernel") {
      return compiler_.dump(graph, schedule, std::nullopt);
    }
    return compiler_.dump(graph, schedule,
                          stage == "llvm" ? cpu::CodeForm::llvm_ir : cpu::CodeForm::assembly);
  }

private:
  std::optional<Precision> precision_;
  cpu::Backend compiler_;
};

} // namespace

std::unique_ptr<Backend> make_cpu_backend(const CompileOptions& options) {
  return std::make_unique<CpuBackend>(options);
}

} // namespace sennit::api
