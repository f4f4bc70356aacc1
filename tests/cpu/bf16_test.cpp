// The kernels of `--precision bf16`, on any machine: where the instruction is missing, the same
// kernel IR is lowered to multiply-adds that give the same bits.
#include "backend/cpu/backend.hpp"
#include "evaluate/evaluate.hpp"
#include "graph/text.hpp"
#include "memory/arena.hpp"
#include "memory/half_storage.hpp"
#include "memory/place.hpp"
#include "memory/verify.hpp"
#include "optimize/optimize.hpp"
#include "support/cases.hpp"

#include <algorithm>
#include <string>

namespace sennit::test {
namespace {

/// The most by which rounding to bf16 changes a number, relatively.
constexpr double bf16_rounding = 0x1p-8;

memory::Schedule optimize_and_place(Graph& graph) {
  for (const optimize::Pass& pass : optimize::stage_passes()) {
    graph = pass.run(graph, graph::uncached_folder()).value_or(graph);
  }
  memory::Schedule schedule = memory::place(graph, {});
  memory::store_in_bf16(graph, schedule);
  memory::assign_arena(schedule, true);
  memory::verify(schedule);
  return schedule;
}

cpu::Backend bf16_backend(const cpu::Target& target, bool winograd = false) {
  return {{.target = target, .threads = 2, .winograd = winograd, .bf16 = true}, nullptr};
}

int64_t count_bf16_roots(const memory::Schedule& schedule) {
  return std::ranges::count(schedule.roots, bf16, &memory::Root::element);
}

struct Bf16Outcome {
  Tensors outputs;
  /// That of the last step that multiplies in bf16, if there is one.
  std::string kind;
  int64_t bf16_roots = 0;
};

Bf16Outcome run_in_bf16(Graph graph, const Tensors& inputs, bool winograd = false) {
  const memory::Schedule schedule = optimize_and_place(graph);
  const backend::Compilation compiled =
      bf16_backend(cpu::find_target("host"), winograd).compile(graph, schedule);
  Bf16Outcome outcome{.bf16_roots = count_bf16_roots(schedule)};
  for (const NodeId id : graph.outputs) {
    outcome.outputs.push_back(guarded(graph[id].type, GuardSide::after));
  }
  const auto executor = compiled.executable->make_runner(nullptr);
  executor->bind({});
  executor->poison();
  executor->run(inputs, outcome.outputs);
  for (const backend::StepSummary& step : compiled.steps) {
    outcome.kind = step.kind.ends_with("bf16") ? step.kind : outcome.kind;
  }
  return outcome;
}

/// `roundings` counts the factors that are rounded on the way to a result.
void check_in_bf16(uint32_t thinning, Case (*make)(Random&), int roundings) {
  int served = 0;
  for_each_seed(thinning, [&](Random& random) {
    const auto [graph, tolerance] = make(random);
    const Tensors inputs = inputs_for(graph);
    const auto [outputs, kind, bf16_roots] = run_in_bf16(graph, inputs);
    const bool used_bf16 = !kind.empty();
    const double rounding = ((used_bf16 ? roundings : 0) + bf16_roots) * bf16_rounding;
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

/// Of `unit` with either sign. The transforms of these are exact in bf16, and their sums in f32.
Tensor signs(const Shape& shape, Random& random, float unit = 1) {
  Tensor tensor(f32, shape);
  std::ranges::generate(tensor.values<float>(), [&] { return random.one_in(2) ? unit : -unit; });
  return tensor;
}

TEST(Bf16, WinogradIsExactOnSigns) {
  int served = 0;
  for_each_seed(20, [&](Random& random) {
    const int64_t channels = random.pick({64, 77, 128, 131});
    const int64_t stride = random.pick({1, 1, 2});
    const graph::WindowAxis axis{3, stride, 1, random.between(0, 1), 1};
    Net net;
    const Shape image{random.between(1, 2), random.between(12, 15) * stride,
                      random.between(12, 15) * stride, channels};
    const NodeId x = net.transpose(net.floats(image), {0, 3, 1, 2});
    // Whole weights would get plain sums.
    const NodeId weights =
        net.constant(signs({random.pick({64, 75, 128}), channels, 3, 3}, random, 0x1p-10F));
    const Graph graph = net.finish({net.convolution(x, weights, {axis, axis})});
    const Tensors inputs{signs(image, random)};
    const Bf16Outcome outcome = run_in_bf16(graph, inputs, true);
    if (outcome.kind.ends_with("winograd 2x2 bf16")) {
      EXPECT_TRUE(agree(outcome.outputs, graph::evaluate(graph, inputs))) << graph::print(graph);
      ++served;
    }
  });
  EXPECT_GT(served, 0);
}

/// Its maps lie in windows of one root, at odd offsets if `channels` is odd, and are read by
/// products, a pool and an epilogue. All values stay whole numbers that bf16 holds.
Graph integer_network(int64_t channels, Random& random) {
  Net net;
  const auto layer = [&](NodeId x, int64_t taps) {
    const NodeId weights = net.constant(signs({channels, net.shape(x)[1], taps, taps}, random));
    return net.map("clamp", {net.convolution(x, weights, same_window(taps))},
                   [](const kernel::Exprs& e) { return minimum(maximum(e[0], -100), 100); });
  };
  const NodeId first = layer(net.floats({2, 3, 9, 11}), 3);
  const NodeId second = net.plus(layer(first, 1), first);
  const NodeId third = net.max_pool(layer(second, 3));
  return net.finish({layer(net.concat({first, second, third}, 1), 1)});
}

TEST(Bf16, MapsAreStoredAndLoadedThroughEveryView) {
  Random random(0);
  for (const int64_t channels : {7, 21, 32, 70}) {
    const Graph graph = integer_network(channels, random);
    const Tensors inputs{signs({2, 3, 9, 11}, random)};
    const Bf16Outcome outcome = run_in_bf16(graph, inputs);
    EXPECT_EQ(outcome.bf16_roots, 2);
    EXPECT_TRUE(agree(outcome.outputs, graph::evaluate(graph, inputs))) << channels;
  }
}

TEST(Bf16, MapsWithOtherReadersStayF32) {
  const auto count = [](const std::function<NodeId(Net&, NodeId)>& also) {
    Net net;
    const NodeId x = net.convolve(net.floats({1, 32, 8, 8}), 32);
    Graph graph = net.finish({net.convolve(x, 32), also(net, x)});
    return count_bf16_roots(optimize_and_place(graph));
  };
  EXPECT_EQ(count([](Net& net, NodeId x) { return net.convolve(x, 16, 3); }), 1);
  EXPECT_EQ(count([](Net& net, NodeId x) { return net.sigmoid(x); }), 0);
  EXPECT_EQ(count([](Net& net, NodeId x) { return net.softmax(x, 1); }), 0);
  EXPECT_EQ(count([](Net& net, NodeId x) { return net.convert(net.max_pool(x), i32); }), 0);
  EXPECT_EQ(count([](Net&, NodeId x) { return x; }), 0);
}

TEST(Bf16, UsesTheInstructionsOfATargetThatHasThem) {
  cpu::Target target = cpu::find_target("avx512");
  target.features.emplace_back("avx512bf16");
  Graph graph = convolution(34, false, false);
  const memory::Schedule schedule = optimize_and_place(graph);
  const std::string code = bf16_backend(target).dump(graph, schedule, backend::Form::assembly);
  EXPECT_NE(code.find("vcvtneps2bf16"), code.npos);
  EXPECT_NE(code.find("vdpbf16ps"), code.npos);
  EXPECT_EQ(code.find("vfmadd"), code.npos);
}

TEST(Bf16, TheOptionNeedsTheInstructionOrGivesANotice) {
  for (const std::string target : {"host", "avx2"}) {
    const bool has_dot = cpu::find_target(target).has_bf16_dot();
    const auto compiler = new_compiler({.precision = Precision::bf16, .target = target});
    const Explanation report = compiler->compile(convolution(7, false, false))->explain({});
    EXPECT_EQ(report.steps[0].kind, has_dot ? "convolution 3x3 bf16" : "convolution 3x3");
    const std::string notice =
        "the target '" + report.target + "' has no bf16 dot product, so it computes in f32";
    EXPECT_EQ(compiler->notices(), std::vector(has_dot ? 0 : 1, notice));
  }
}

} // namespace
} // namespace sennit::test
