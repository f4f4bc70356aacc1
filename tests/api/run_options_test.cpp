// Time limits and cancellation. The work here never ends by itself, so no test depends on a speed.
#include "api/models.hpp"
#include "base/failure.hpp"
#include "base/stop.hpp"
#include "support/run.hpp"

#include <cmath>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

constexpr int64_t invocations = 4096;

/// Counts to 100 in steps of its input, which takes for ever if that is 0.
CompiledModel counter(const std::string& each_round = "") {
  const std::string source = R"(#version 460
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer Step { int step; };
    layout(binding = 1) writeonly buffer Rounds { int rounds[]; };
    void main() {
      int count = 0;
      for (int at = 0; at < 100; at += step) { ++count; )" +
                             each_round + R"( }
      rounds[gl_GlobalInvocationID.x] = count;
    })";
  const LoadOptions options{.shader = {.groups = {{invocations / 64, 1, 1}},
                                       .outputs = {{"rounds", {i32, {invocations}}}}}};
  return compile(Model::from_bytes(std::as_bytes(std::span(source)), "counter", options),
                 {.threads = 2});
}

Tensors step(double size) {
  return {tensor_of(i32, {1}, {size})};
}

testing::AssertionResult counted_by_four(const Tensors& outputs) {
  return agree(outputs, {tensor_of(i32, {invocations}, std::vector<double>(invocations, 25))});
}

TEST(RunOptions, ATimeLimitEndsAnEndlessShaderAndTheModelGoesOn) {
  for (const char* each_round : {"", "barrier();"}) {
    const CompiledModel model = counter(each_round);
    const Tensors outputs = model.run(step(1), {1h});
    Execution execution(model.prepare({{1}}));
    EXPECT_FAILURE(cancelled, "time limit of 0.02 s", execution.run(step(0), outputs, {20ms}));
    execution.run(step(4), outputs);
    EXPECT_TRUE(counted_by_four(outputs));
    EXPECT_FAILURE(cancelled, "time limit", model.run(step(0), {20ms}));
    EXPECT_TRUE(counted_by_four(model.run(step(4))));
  }
}

TEST(RunOptions, AnotherThreadCancels) {
  const CompiledModel model = counter();
  model.prepare({{1}});
  Cancellation cancellation;
  for (const RunOptions& options : {RunOptions{{}, &cancellation}, {1h, &cancellation}}) {
    const std::jthread other([&] {
      std::this_thread::sleep_for(20ms);
      EXPECT_TRUE(counted_by_four(model.run(step(4))));
      cancellation.cancel();
    });
    EXPECT_FAILURE(cancelled, "cancelled", model.run(step(0), options));
    EXPECT_FAILURE(cancelled, "cancelled", model.run(step(4), options));
    cancellation.reset();
    EXPECT_TRUE(counted_by_four(model.run(step(4), options)));
  }
}

TEST(RunOptions, TheEvaluatorStopsToo) {
  const CompiledModel model = counter();
  model.prepare({{1}});
  EXPECT_FAILURE(cancelled, "time limit", model.check(step(0), 0, {20ms}));
}

TEST(RunOptions, ALongFoldStops) {
  Net net;
  const NodeId ones = net.broadcast(net.number(1), {1, 1, 1024, 1024});
  const StopScope scope({20ms});
  EXPECT_FAILURE(cancelled, "time limit", net.max_pool(ones, 1001));
}

TEST(RunOptions, ARunWithoutLoopsStopsBetweenItsTasks) {
  Net net;
  const NodeId huge = net.broadcast(net.floats({1, 1}), {1 << 18, 1 << 19});
  const runtime::SharedStage stage =
      shared_compiler({.threads = 2})
          .compile(net.finish({net.reduce(net.sigmoid(huge), {1}, graph::Reducer::sum)}));
  const std::unique_ptr<runtime::Runner> runner = stage->make_runner();
  const StopScope scope({20ms});
  EXPECT_FAILURE(
      cancelled, "time limit",
      runner->run(Tensors{Tensor(f32, {1, 1})}, Tensors{Tensor(stage->output_types()[0])}));
}

TEST(RunOptions, ACompilationThatWasStoppedLeavesNothingBehind) {
  const CompiledModel model = compile(network(), {.threads = 2});
  const Tensors inputs{image(1, 16, 16)};
  // Each attempt gets further than the last.
  for (std::chrono::duration<double> limit = 50us;; limit *= 3) {
    if (!fails(ErrorKind::cancelled, "time limit", [&] { model.run(inputs, {limit}); })) {
      break;
    }
  }
  EXPECT_FALSE(model.check(inputs).first_difference);
}

TEST(RunOptions, AnOuterLimitHoldsForInnerCalls) {
  const CompiledModel model = counter();
  const StopScope outer({30ms});
  EXPECT_FAILURE(cancelled, "time limit of 0.03 s", model.run(step(0), {1h}));
}

TEST(RunOptions, OddTimeLimits) {
  const CompiledModel model = counter();
  const auto within = [&](double seconds) { return model.run(step(4), {seconds * 1s}); };
  EXPECT_FAILURE(cancelled, "time limit", within(0));
  EXPECT_FAILURE(cancelled, "time limit", within(-HUGE_VAL));
  EXPECT_FAILURE(invalid, "not a number", within(NAN));
  EXPECT_TRUE(counted_by_four(within(HUGE_VAL)));
}

TEST(RunOptions, TimeLimitsHoldInAForkedChild) {
  const CompiledModel model = counter();
  model.run(step(4), {1h});
  const pid_t child = fork();
  if (child == 0) {
    _exit(fails(ErrorKind::cancelled, "time limit", [&] { model.run(step(0), {20ms}); }) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

} // namespace
} // namespace sennit::test
