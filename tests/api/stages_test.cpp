// Models whose sizes or branches depend on their data, through the public API.
#include "api/models.hpp"
#include "base/failure.hpp"
#include "support/onnx.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

namespace sennit::test {
namespace {

using namespace onnx;
using namespace std::chrono_literals;

/// Twice the positive elements of a list.
Model filter() {
  return model_from(layer("Relu", {"x"}, "positive") +
                    layer("Cast", {"positive"}, "is_kept", attribute("to", 2, field(3, 9))) +
                    layer("Compress", {"x", "is_kept"}, "kept") +
                    layer("Add", {"kept", "kept"}, "y"));
}

/// The first `count` are 1, 2, 3 and so on, and the others negative.
Tensor with_positives(int64_t count, int64_t size) {
  Tensor list(f32, {size});
  for (int64_t i = 0; i < size; ++i) {
    list.values<float>()[i] = i < count ? static_cast<float>(i + 1) : -1;
  }
  return list;
}

bool filters(const CompiledModel& compiled, int64_t count, int64_t size) {
  const Tensor expected(f32, {count});
  for (int64_t i = 0; i < count; ++i) {
    expected.values<float>()[i] = static_cast<float>(2 * (i + 1));
  }
  return agree(compiled.run({with_positives(count, size)}), {expected});
}

/// Adds x to itself, as often as an attribute of `Constant` says.
Model repeated_sum(int64_t rounds) {
  const std::string body = layer("Add", {"state", "x"}, "next") + field(11, floats_named("i")) +
                           field(11, floats_named("go")) + field(11, floats_named("state")) +
                           field(12, floats_named("go")) + field(12, floats_named("next"));
  return model_from(layer("Constant", {}, "rounds", attribute("value_int", 2, field(3, rounds))) +
                    layer("Loop", {"rounds", "", "x"}, "y", attribute("body", 5, field(6, body))));
}

int64_t kernels_of(const CompiledModel& compiled) {
  return compiled.statistics().kernels_compiled + compiled.statistics().kernels_loaded;
}

TEST(Stages, ChangingCountsCompileNothing) {
  const CompiledModel compiled = compile(filter());
  ASSERT_TRUE(filters(compiled, 40, 300));
  const CompileStatistics before = compiled.statistics();
  // More than the cache holds, and the first stage stays all the same.
  for (int64_t count = 0; count <= 300; ++count) {
    ASSERT_TRUE(filters(compiled, count, 300)) << count;
  }
  EXPECT_EQ(compiled.statistics().plans, before.plans);
}

TEST(Stages, CompiledOnesShareKernelsAndAreKept) {
  const CompiledModel compiled = compile(filter(), {.disabled = {"evaluate-small-stages"}});
  ASSERT_TRUE(filters(compiled, 40, 300));
  const int64_t kernels = kernels_of(compiled);
  for (int64_t pass = 0; pass < 2; ++pass) {
    for (const int64_t count : {2, 16, 41, 300}) {
      ASSERT_TRUE(filters(compiled, count, 300)) << count;
    }
    EXPECT_EQ(compiled.statistics().plans, 2);
  }
  EXPECT_EQ(kernels_of(compiled), kernels);
}

TEST(Stages, ThreadsShareThem) {
  const CompiledModel compiled = compile(filter(), {.disabled = {"evaluate-small-stages"}});
  constexpr int64_t counts = 12;
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&] {
        for (int64_t count = 1; count <= counts; ++count) {
          wrong += filters(compiled, count, 20) ? 0 : 1;
        }
      });
    }
  }
  EXPECT_EQ(wrong, 0);
  // Before the count is known, for a count of 1, and for any other.
  EXPECT_EQ(compiled.statistics().plans, 3);
}

TEST(Stages, HaveNoSinglePlan) {
  const CompiledModel compiled = compile(filter());
  const Plan plan = compiled.prepare({{9}});
  EXPECT_TRUE(plan.is_staged());
  EXPECT_FAILURE(unsupported, "node 'kept' (Compress", plan.outputs());
  EXPECT_FAILURE(unsupported, "use CompiledModel::run", Execution{plan});
  EXPECT_TRUE(filters(compiled, 3, 9));
  EXPECT_FALSE(compile(network()).prepare({{1, 3, 8, 8}}).is_staged());
}

TEST(Stages, ALongLoopIsUnrolledForAnExecution) {
  const CompiledModel compiled = compile(repeated_sum(600));
  const Tensors inputs{tensor_of(f32, {2}, {1, -2})};
  const Tensors expected{tensor_of(f32, {2}, {601, -1202})};
  EXPECT_TRUE(agree(compiled.run(inputs), expected));
  const Plan plan = compiled.prepare({{2}});
  ASSERT_TRUE(plan.is_staged());
  const Tensors outputs{Tensor(plan.outputs()[0])};
  Execution(plan).run(inputs, outputs);
  EXPECT_TRUE(agree(outputs, expected));
}

TEST(Stages, AnEndlessLoopCanBeStopped) {
  const CompiledModel compiled = compile(repeated_sum(int64_t{1} << 62));
  EXPECT_FAILURE(cancelled, "time limit", compiled.run({Tensor(f32, {2})}, {.timeout = 200ms}));
}

TEST(Stages, ResultsShareNoMemory) {
  const CompiledModel compiled = compile(model_from(layer("Unique", {"x"}, "y")));
  const Tensor input = tensor_of(f32, {3}, {5, 4, 5});
  compiled.run({input})[0].values<float>()[0] = 0;
  EXPECT_TRUE(agree(compiled.run({input}), {tensor_of(f32, {2}, {4, 5})}));
}

TEST(RunInto, FillsTheCallersTensorsAndMakesTheOthers) {
  const CompiledModel compiled = compile(network());
  const Tensors inputs{image(1, 8, 8)};
  const Tensors expected = compiled.run(inputs);
  const Tensor given(expected[1].type());
  Tensors outputs{Tensor(), given};
  compiled.run_into(inputs, outputs);
  EXPECT_TRUE(agree({outputs[0], given}, expected));
  outputs[0] = given;
  EXPECT_FAILURE(invalid, "output 'features'", compiled.run_into(inputs, outputs));
  outputs.pop_back();
  EXPECT_FAILURE(invalid, "expected 2 outputs", compiled.run_into(inputs, outputs));
}

TEST(RunInto, ChecksTheSizesOfAStagedModel) {
  const CompiledModel compiled = compile(filter());
  const Tensor given(f32, {2});
  Tensors outputs{given};
  compiled.run_into(Tensors{with_positives(2, 9)}, outputs);
  EXPECT_TRUE(agree({given}, {tensor_of(f32, {2}, {2, 4})}));
  EXPECT_FAILURE(invalid, "f32[3], but got f32[2]",
                 compiled.run_into(Tensors{with_positives(3, 9)}, outputs));
}

} // namespace
} // namespace sennit::test
