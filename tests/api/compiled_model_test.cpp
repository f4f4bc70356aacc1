// Compiling models: plans by shape, constants, refusals, threads and checking.
#include "api/models.hpp"
#include "base/failure.hpp"
#include "support/onnx.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

namespace sennit::test {
namespace {

bool is_right(const CompiledModel& compiled, const Tensor& input) {
  return !compiled.check({input}, 1e-4).first_difference;
}

/// The steps of `second` whose kernels `first` lacks.
std::string new_kernels(const Plan& first, const Plan& second) {
  const std::vector<StepReport> known = first.explain().steps;
  std::string steps;
  for (const StepReport& step : second.explain().steps) {
    if (std::ranges::count(known, step.kernel, &StepReport::kernel) == 0) {
      steps += step.node + " (" + step.kind + ") ";
    }
  }
  return steps;
}

TEST(Shapes, AnotherLargeSizeCompilesAndPacksNothing) {
  const CompiledModel compiled = compile(network(), {.threads = 2});
  const Plan first = compiled.prepare({{1, 3, 320, 320}});
  const CompileStatistics before = compiled.statistics();
  EXPECT_GE(before.constants_packed, 4);
  for (const Shape& shape : {Shape{1, 3, 256, 384}, Shape{1, 3, 641, 479}}) {
    EXPECT_EQ(new_kernels(first, compiled.prepare({shape})), "") << testing::PrintToString(shape);
  }
  // Rows and columns are one symbol while they are equal.
  EXPECT_EQ(compiled.statistics().plans, 2);
  EXPECT_EQ(compiled.statistics().kernels_compiled, before.kernels_compiled);
  EXPECT_EQ(compiled.statistics().constants_packed, before.constants_packed);
}

TEST(Shapes, AfterTheSecondEvenAFewPixelsCompileNothing) {
  const CompiledModel compiled = compile(model_from(convolution("x", "y", 3, 32, 1)));
  compiled.prepare({{1, 3, 1, 9}});
  const Plan second = compiled.prepare({{1, 3, 1, 10}});
  for (int64_t columns = 11; columns < 40; ++columns) {
    EXPECT_EQ(new_kernels(second, compiled.prepare({{1, 3, 1, columns}})), "") << columns;
  }
}

TEST(Shapes, MayChangeBetweenRuns) {
  const CompiledModel compiled = compile(network(), {.threads = 2});
  const Tensors first = compiled.run({image(2, 32, 32)});
  for (const Tensor& input : {image(1, 32, 32), image(3, 17, 45), image(1, 1, 1)}) {
    EXPECT_EQ(compiled.run({input})[1].shape(), (Shape{input.shape()[0], 20, 1, 1}));
    EXPECT_TRUE(is_right(compiled, input));
  }
  const int64_t plans = compiled.statistics().plans;
  EXPECT_TRUE(agree(compiled.run({image(2, 32, 32)}), first));
  EXPECT_EQ(compiled.statistics().plans, plans);
}

TEST(Shapes, APlanOutlivesItsModelAndTheListOfPlans) {
  std::optional compiled = compile(model_from(layer("Neg", {"x"}, "y")));
  const Plan plan = compiled->prepare({{2}});
  for (int64_t size = 3; size < 300; ++size) {
    compiled->run({Tensor(f32, {size})});
  }
  compiled.reset();
  const Tensors outputs{Tensor(f32, {2})};
  Execution(plan).run(Tensors{tensor_of(f32, {2}, {1, -2})}, outputs);
  EXPECT_TRUE(agree(outputs, {tensor_of(f32, {2}, {-1, 2})}));
}

TEST(Shapes, MayBeEmpty) {
  const Tensors outputs = compile(network()).run({image(0, 8, 8)});
  EXPECT_EQ(outputs[0].shape(), (Shape{0, 20, 2, 2}));
  EXPECT_EQ(outputs[1].shape(), (Shape{0, 20, 1, 1}));

  const CompiledModel sum = compile(model_from(layer("ReduceSum", {"x"}, "y")));
  EXPECT_TRUE(agree(sum.run({Tensor::borrow({f32, {3, 0}}, nullptr)}), {Tensor(f32, {1, 1})}));
}

TEST(Shapes, BeyondAnyMemoryAreRefused) {
  const CompiledModel compiled = compile(network());
  EXPECT_FAILURE(resource, "out of memory",
                 Execution(compiled.prepare({{1, 3, 1 << 26, 1 << 26}})));
  EXPECT_FAILURE(invalid, "", compiled.prepare({{1 << 30, 3, 1 << 30, 1 << 30}}));
}

Model sample_graph() {
  return Model::load(SENNIT_TEST_DIR "/../import/two_graphs.spvasm", {.entry_point = "convolve"});
}

TEST(Constants, MustBeThoseThatTheModelDeclares) {
  const Tensor one(f32, {1});
  EXPECT_FAILURE(invalid, "graph constant 7 is missing: expected f32[1]", compile(sample_graph()));
  EXPECT_FAILURE(invalid, "expected f32[1], but got f32[2]",
                 compile(sample_graph(), {.constants = {{7, Tensor(f32, {2})}}}));
  EXPECT_FAILURE(invalid, "graph constant 8 is unknown: the model has 7",
                 compile(sample_graph(), {.constants = {{7, one}, {8, one}}}));
}

TEST(Refusals, OfInputs) {
  const CompiledModel compiled = compile(network());
  EXPECT_FAILURE(invalid,
                 "net.onnx: input 'x': expected f32[batch x 3 x ? x ?], but got u8[1x3x8x8]",
                 compiled.run({Tensor(u8, {1, 3, 8, 8})}));
  EXPECT_FAILURE(invalid, "but got f32[1x4x8x8]", compiled.run({Tensor(f32, {1, 4, 8, 8})}));
  EXPECT_FAILURE(invalid, "but got f32[3x8x8]", compiled.prepare({{3, 8, 8}}));
  EXPECT_FAILURE(invalid, "but got f32[1x3x-8x8]", compiled.prepare({{1, 3, -8, 8}}));
  EXPECT_FAILURE(invalid, "expected 1 inputs (x), but got 0", compiled.run({}));
  EXPECT_FAILURE(invalid, "expected 1 inputs (x), but got 2", compiled.prepare({{1}, {1}}));
  EXPECT_TRUE(is_right(compiled, image(1, 8, 8)));
}

TEST(Refusals, OfOptionsAndOperators) {
  const Model model = network();
  EXPECT_FAILURE(invalid, "unknown optimization 'fusion': expected one of",
                 compile(model, {.disabled = {"fusion"}}));
  EXPECT_FAILURE(invalid, "unknown target 'sse'", compile(model, {.target = "sse"}));
  EXPECT_FAILURE(invalid, "unknown device 'tpu'", compile(model, {.device = "tpu"}));
  EXPECT_FAILURE(invalid, "number of threads", compile(model, {.threads = -2}));
  EXPECT_FAILURE(invalid, "unknown stage 'link'",
                 compile(model).prepare({{0, 3, 1, 1}}).dump("link"));
  EXPECT_FAILURE(unsupported, "unsupported operators: Frob, Twiddle",
                 compile(model_from(layer("Frob", {"x"}, "a") + layer("Twiddle", {"a"}, "y"))));
}

TEST(Options, AForeignTargetCompilesAndDoesNotRun) {
  const std::string foreign = std::ranges::count(devices()[0].features, "neon") ? "avx2" : "neon";
  const Plan plan = compile(network(), {.target = foreign}).prepare({{1, 3, 16, 16}});
  EXPECT_EQ(plan.explain().target, foreign);
  for (const std::string& stage : stage_names()) {
    EXPECT_NE(plan.dump(stage), "") << stage;
  }
  EXPECT_FAILURE(unsupported, "cannot run code for the target", Execution{plan});
}

TEST(Options, EachOptimizationCanBeDisabled) {
  for (const std::string& name : optimization_names()) {
    EXPECT_TRUE(is_right(compile(network(), {.disabled = {name}}), image(2, 24, 20))) << name;
  }
}

TEST(Threads, ShareOneCompiledModel) {
  // Without Winograd, no result depends on which size came first.
  const CompileOptions options{.threads = 2, .disabled = {"winograd"}};
  const Tensors inputs{image(1, 40, 40, 1), image(1, 40, 40, 2), image(2, 24, 56, 3)};
  std::vector<Tensors> expected;
  const CompiledModel alone = compile(network(), options);
  for (const Tensor& input : inputs) {
    expected.push_back(alone.run({input}));
  }

  const CompiledModel shared = compile(network(), options);
  std::atomic<int> right = 0;
  std::vector<std::jthread> callers;
  for (size_t caller = 0; caller < 12; ++caller) {
    callers.emplace_back([&, caller] {
      for (size_t turn = caller; turn < caller + 20; ++turn) {
        right += agree(shared.run({inputs[turn % 3]}), expected[turn % 3]) ? 1 : 0;
      }
    });
  }
  callers.clear();
  EXPECT_EQ(right, 12 * 20);
  EXPECT_EQ(shared.statistics().plans, 2);
}

TEST(Check, RefusesAToleranceThatEveryErrorWouldPass) {
  EXPECT_FAILURE(invalid, "0 or more", compile(network()).check({image(1, 8, 8)}, NAN));
}

/// With no tolerance, a convolution differs by its rounding, while these maps are exact.
TEST(Check, NamesTheFirstNodeThatDiffers) {
  const std::string before = layer("Neg", {"x"}, "a") + layer("Abs", {"a"}, "b");
  const std::string beside = layer("Neg", {"b"}, "c") + layer("Relu", {"c"}, "d") +
                             layer("Neg", {"d"}, "e") + layer("Abs", {"e"}, "f");
  const std::string culprit = convolution("b", "culprit", 3, 3, 5);
  const std::string after = layer("Add", {"culprit", "f"}, "sum") + layer("Neg", {"sum"}, "y");
  for (const std::string& middle : {beside + culprit, culprit + beside}) {
    const CompiledModel compiled = compile(model_from(before + middle + after));
    const CheckReport report = compiled.check({image(1, 9, 9)}, 0);
    ASSERT_TRUE(report.first_difference);
    EXPECT_EQ(report.first_difference->node, "culprit");
    EXPECT_GT(report.first_difference->relative_error, 0);
    EXPECT_EQ(report.outputs.at(0).node, "y");
    EXPECT_TRUE(is_right(compiled, image(1, 9, 9)));
  }
}

TEST(Check, MeasuresRelativeErrors) {
  const auto error = [](const std::vector<double>& actual, const std::vector<double>& expected) {
    return relative_error(tensor_of(f64, {2}, actual), tensor_of(f64, {2}, expected));
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_DOUBLE_EQ(error({3, 5}, {3, 4}), 0.2);
  EXPECT_DOUBLE_EQ(error({3e200, 5e200}, {3e200, 4e200}), 0.2);
  EXPECT_DOUBLE_EQ(error({3e-200, 5e-200}, {3e-200, 4e-200}), 0.2);
  EXPECT_EQ(error({0, 0}, {0, 0}), 0);
  EXPECT_EQ(error({nan, infinity}, {nan, infinity}), 0);
  EXPECT_EQ(error({nan, 1}, {1, 1}), infinity);
  EXPECT_EQ(error({infinity, 1}, {-infinity, 1}), infinity);
}

} // namespace
} // namespace sennit::test
