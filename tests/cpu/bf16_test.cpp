// The kernels of `--precision bf16`, on any machine: where the instruction is missing, the same
// kernel IR is lowered to multiply-adds that give the same bits.
#include "cpu/backend.hpp"
#include "cpu/run/executor.hpp"
#include "graph/evaluate.hpp"
#include "graph/text.hpp"
#include "memory/arena.hpp"
#include "memory/place.hpp"
#include "optimize/optimize.hpp"
#include "support/cases.hpp"

#include <algorithm>
#include <string>

namespace sennit::test {
namespace {

/// The most by which rounding to bf16 changes a number, relatively.
constexpr double bf16_rounding = 0x1p-8;

plan::Schedule optimize_and_place(Graph& graph) {
  for (const optimize::Pass& pass : optimize::passes()) {
    graph = pass.run(graph, nullptr).value_or(graph);
  }
  plan::Schedule schedule = memory::place(graph, {});
  memory::assign_arena(schedule, true);
  return schedule;
}

cpu::Backend bf16_backend(const cpu::Target& target) {
  return {{.target = target, .threads = 2, .bf16 = true}, nullptr};
}

struct Bf16Outcome {
  Tensors outputs;
  bool used_bf16 = false;
};

Bf16Outcome run_in_bf16(Graph graph, const Tensors& inputs) {
  const plan::Schedule schedule = optimize_and_place(graph);
  const cpu::Compilation compiled = bf16_backend(cpu::find_target("host")).compile(graph, schedule);
  Tensors outputs;
  for (const NodeId id : graph.outputs) {
    outputs.push_back(guarded(graph[id].type, GuardSide::after));
  }
  cpu::Executor executor(compiled.program, 2);
  executor.poison();
  executor.run(inputs, outputs);
  return {outputs, std::ranges::any_of(compiled.steps, [](const plan::StepSummary& step) {
            return step.kind.ends_with("bf16");
          })};
}

/// `roundings` counts the factors that are rounded on the way to a result.
void check_in_bf16(uint32_t thinning, Case (*make)(Random&), int roundings) {
  int served = 0;
  for_each_seed(thinning, [&](Random& random) {
    const auto [graph, tolerance] = make(random);
    const Tensors inputs = inputs_for(graph);
    const auto [outputs, used_bf16] = run_in_bf16(graph, inputs);
    const double rounding = used_bf16 ? roundings * bf16_rounding : 0;
    EXPECT_TRUE(agree(outputs, graph::evaluate(graph, inputs), tolerance + rounding))
        << graph::print(graph);
    served += used_bf16 ? 1 : 0;
  });
  EXPECT_GT(served, 0);
}

TEST(Bf16, RandomConvolutionsAgreeWithTheEvaluator) {
  check_in_bf16(12, random_convolution, 2);
}

/// Only constant weights are rounded, and only if they have many columns.
Case random_linear_layer(Random& random) {
  Surroundings net(random);
  const int64_t terms = random.pick({2, 7, 16, 33, 300});
  const NodeId x = net.operand({random.pick({1, 3}), random.pick({1, 9, 37}), terms});
  const NodeId weights = net.weights({terms, random.pick({17, 37, 80})}, terms);
  return {net.deliver(net.matrix_product(x, weights)), sum_tolerance(terms)};
}

TEST(Bf16, RandomMatrixProductsAgreeWithTheEvaluator) {
  check_in_bf16(30, random_linear_layer, 2);
}

/// Queries and keys count twice, as every error in a score does; then come weights and values.
TEST(Bf16, RandomAttentionAgreesWithTheEvaluator) {
  check_in_bf16(20, random_attention, 2 * 2 + 2);
}

/// With `rounds`, it spells out the rounding of both operands.
Graph convolution(int64_t channels, bool is_planar, bool rounds) {
  Net net;
  const auto operand = [&](NodeId x) {
    return rounds ? net.convert(net.convert(x, bf16), f32) : x;
  };
  const NodeId x = is_planar ? net.floats({2, channels, 9, 11})
                             : net.transpose(net.floats({2, 9, 11, channels}), {0, 3, 1, 2});
  const NodeId weights = operand(net.weights({21, channels, 3, 3}, channels * 9));
  return net.finish({net.convolution(operand(x), weights, same_window(3), 1, true)});
}

TEST(Bf16, RoundsTheOperandsAndNothingElse) {
  for (const bool is_planar : {false, true}) {
    for (const int64_t channels : {7, 34}) {
      const Graph graph = convolution(channels, is_planar, false);
      const Tensors inputs = inputs_for(graph);
      const Tensors expected = graph::evaluate(convolution(channels, is_planar, true), inputs);
      EXPECT_TRUE(agree(run_in_bf16(graph, inputs).outputs, expected, sum_tolerance(channels * 9)));
    }
  }
}

TEST(Bf16, UsesTheInstructionsOfATargetThatHasThem) {
  cpu::Target target = cpu::find_target("avx512");
  target.features.emplace_back("avx512bf16");
  Graph graph = convolution(34, false, false);
  const plan::Schedule schedule = optimize_and_place(graph);
  const std::string code = bf16_backend(target).dump(graph, schedule, cpu::CodeForm::assembly);
  EXPECT_NE(code.find("vcvtneps2bf16"), code.npos);
  EXPECT_NE(code.find("vdpbf16ps"), code.npos);
  EXPECT_EQ(code.find("vfmadd"), code.npos);
}

TEST(Bf16, TheOptionNeedsTheInstructionOrGivesANotice) {
  for (const std::string target : {"host", "avx2"}) {
    const bool has_dot = cpu::find_target(target).has_bf16_dot();
    const auto compiler = new_compiler({.precision = Precision::bf16, .target = target});
    const Explanation report = compiler->compile(convolution(7, false, false)).explanation;
    EXPECT_EQ(report.steps[0].kind, has_dot ? "convolution 3x3 bf16" : "convolution 3x3");
    const std::string notice =
        "the target '" + report.target + "' has no bf16 dot product, so it computes in f32";
    EXPECT_EQ(compiler->notices(), std::vector(has_dot ? 0 : 1, notice));
  }
}

} // namespace
} // namespace sennit::test
