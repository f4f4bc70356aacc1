// Convolutions and matrix products against the evaluator, by every algorithm.
#include "backend/cpu/select/transform.hpp"
#include "backend/cpu/target.hpp"
#include "base/failure.hpp"
#include "evaluate/evaluate.hpp"
#include "support/cases.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::test {
namespace {

using graph::Window;
using graph::WindowAxis;

double squared_norm(const std::vector<double>& row) {
  return std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
}

/// How much larger than a direct sum's the rounding errors are along one axis: each product's
/// error grows with the norms of the rows that made its factors.
double amplification(int64_t outputs, const WindowAxis& axis) {
  if (axis.taps == 1) {
    return 1;
  }
  const cpu::Transform transform = cpu::make_transform(outputs, axis.taps, axis.stride);
  double largest = 1;
  for (const std::vector<double>& row : transform.output) {
    double variance = 0;
    for (size_t i = 0; i < row.size(); ++i) {
      variance +=
          row[i] * row[i] * squared_norm(transform.input[i]) * squared_norm(transform.filter[i]);
    }
    largest = std::max(largest, std::sqrt(variance / axis.taps));
  }
  return largest;
}

/// Checks a graph with one convolution, and returns the kind of its step.
std::string check_convolution(const Graph& graph, pipeline::Compiler& compiler) {
  const auto node = std::ranges::find_if(
      graph.nodes, [](const graph::Node& each) { return each.is<graph::Convolution>(); });
  const Window& window = node->as<graph::Convolution>()->window;
  const Shape& weights = graph[node->operands[1]].type.shape;
  double tolerance = sum_tolerance(element_count(weights) / weights[0]);

  std::string kind;
  const Explanation explanation = compiler.compile(graph)->explain({});
  for (const StepReport& step : explanation.steps) {
    kind = step.kind.starts_with("convolution") ? step.kind : kind;
  }
  if (const size_t at = kind.find("winograd "); at != std::string::npos) {
    const std::string patch = kind.substr(at + std::string_view("winograd ").size());
    tolerance *= amplification(std::stoi(patch), window[0]) *
                 amplification(std::stoi(patch.substr(patch.find('x') + 1)), window[1]);
  }
  SCOPED_TRACE(kind + " for " + explanation.target);
  expect_right(graph, tolerance, compiler);
  return kind;
}

TEST(Convolution, RandomOnesAgreeWithTheEvaluator) {
  for_each_seed(1, [](Random& random) {
    const Graph graph = random_convolution(random).graph;
    check_convolution(graph, shared_compiler(random_options(random)));
  });
}

TEST(Convolution, SmallGroupsShareAVector) {
  for_each_seed(16, [](Random& random) {
    Surroundings net(random);
    const Window window{random_axis(random), random_axis(random)};
    const int64_t groups = random.pick({3, 8, 9});
    const int64_t size = 2;
    const NodeId x = net.operand(
        {2, groups * size, random_extent(random, window[0]), random_extent(random, window[1])});
    const NodeId weights = net.weights({groups * size, size, window[0].taps, window[1].taps},
                                       size * window[0].taps * window[1].taps);
    const Graph graph = net.deliver(net.convolution(x, weights, window, groups));
    EXPECT_TRUE(
        check_convolution(graph, shared_compiler(random_options(random))).ends_with("grouped"));
  });
}

TEST(Convolution, FewOutputsRunAlongTheColumns) {
  for_each_seed(12, [](Random& random) {
    Surroundings net(random);
    Window window{random_axis(random), random_axis(random)};
    window[1].stride = 1;
    const int64_t channels = random.pick({1, 3, 20});
    const NodeId x = net.operand({2, channels, random_extent(random, window[0]),
                                  random_extent(random, window[1]) + random.pick({16, 90})});
    const NodeId weights =
        net.weights({random.between(1, 2), channels, window[0].taps, window[1].taps},
                    channels * window[0].taps * window[1].taps);
    const Graph graph = net.deliver(net.convolution(x, weights, window));
    EXPECT_TRUE(
        check_convolution(graph, shared_compiler(random_options(random))).ends_with("thin"));
  });
}

TEST(Convolution, RandomIntegerOnesAreExact) {
  check_on_cpu(3, random_integer_convolution);
}

/// The share of large inputs decides between sums of four terms, of two and of one.
TEST(Convolution, NarrowSumsAreExactForAnyShareOfLargeInputs) {
  for_each_seed(10, [](Random& random) {
    Net net;
    const int64_t taps = random.pick({1, 1, 3});
    const int64_t channels = random.pick({8, 24, 64, taps == 1 ? 9000 : 136});
    const NodeId x = net.input({u8, {1, random.between(1, 6), random.between(1, 9), channels}});
    Tensor weights(i8, {random.pick({8, 21, 48}), channels, taps, taps});
    std::ranges::generate(weights.values<int8_t>(),
                          [&] { return random.pick({-128, 127, 127, 5}); });
    const Graph graph =
        net.finish({net.convolution(net.transpose(x, {0, 3, 1, 2}), net.constant(weights),
                                    same_window(taps), 1, false, random.pick({0, 9}))});
    const Tensor input(graph[graph.inputs[0]].type);
    const size_t rarity = random.pick({1, 6, 20, 40, 400});
    std::ranges::generate(input.values<uint8_t>(), [&] {
      return random.one_in(rarity) ? random.pick({128, 129, 255})
                                   : random.pick({0, 1, 64, 65, 0, 0});
    });
    const std::string target = runnable_targets().back();
    const Explanation plan =
        expect_right(graph, 0, shared_compiler({.threads = 2, .target = target}), {input});
    EXPECT_EQ(plan.steps[0].kind.ends_with("narrow"), target == "avx2") << plan.steps[0].kind;
  });
}

TEST(MatrixProduct, OnlyWeightsOfSevenBitsNeedNoMending) {
  const std::string target = runnable_targets().back();
  for (const int largest : {64, 65}) {
    Net net;
    const Tensor weights(i8, {72, 21});
    std::ranges::fill(weights.values<int8_t>(), largest);
    const Graph graph =
        net.finish({net.matrix_product(net.input({u8, {9, 72}}), net.constant(weights))});
    const Tensor input(u8, {9, 72});
    std::ranges::fill(input.values<uint8_t>(), 255);
    const Explanation plan =
        expect_right(graph, 0, shared_compiler({.threads = 1, .target = target}), {input});
    EXPECT_EQ(plan.steps[0].kind.ends_with("narrow"), largest == 64 && target == "avx2");
  }
}

/// Enough channels and pixels for the cost model to favour Winograd's method often.
TEST(Convolution, RandomWideOnesAgreeWithTheEvaluator) {
  for_each_seed(8, [](Random& random) {
    Surroundings net(random);
    Window window{random_axis(random), random_axis(random)};
    for (WindowAxis& axis : window) {
      axis = {random.pick({1, 2, 3, 3, 3, 5}), random.pick({1, 1, 1, 2}), random.pick({1, 1, 2, 3}),
              axis.pad_before % 4, axis.pad_after % 4};
    }
    const Shape shape{random.pick({48, 50, 64}), random.pick({40, 43, 64, 65, 150}), window[0].taps,
                      window[1].taps};
    const NodeId x = net.operand(
        {random.between(1, 2), shape[1], random.between(13, 30), random.between(13, 30)});
    const NodeId weights = net.weights(shape, element_count(shape) / shape[0]);
    const Graph graph = net.deliver(net.convolution(x, weights, window));
    check_convolution(graph, shared_compiler(random_options(random)));
  });
}

Graph layer(const Shape& image, int64_t outputs, const Window& window, bool exact_sum = false) {
  Net net;
  const Shape shape{outputs, image[1], window[0].taps, window[1].taps};
  const NodeId x = net.floats({image[0], image[2], image[3], image[1]});
  const NodeId weights = net.weights(shape, element_count(shape) / outputs);
  const NodeId y = net.convolution(net.transpose(x, {0, 3, 1, 2}), weights, window, 1, exact_sum);
  return net.finish({net.leaky(y)});
}

bool is_winograd(const std::string& kind) {
  return kind.find("winograd") != std::string::npos;
}

TEST(Winograd, ServesWideLayersUnlessDisabled) {
  const WindowAxis strided{3, 2, 1, 1, 1};
  const std::vector<Graph> layers{layer({2, 64, 23, 26}, 64, same_window(3)),
                                  layer({1, 48, 25, 27}, 48, same_window(5)),
                                  layer({1, 64, 30, 35}, 64, {{}, {7, 1, 1, 3, 3}}),
                                  layer({1, 128, 1, 1001}, 128, {{}, {3, 1, 5, 5, 5}}),
                                  layer({1, 128, 63, 64}, 128, {strided, strided})};
  for (const std::string& target : runnable_targets()) {
    for (const Graph& graph : layers) {
      const std::string kind =
          check_convolution(graph, *new_compiler({.threads = 2, .target = target}));
      EXPECT_TRUE(is_winograd(kind)) << kind << " for " << target;
    }
    pipeline::Compiler& direct =
        shared_compiler({.threads = 2, .target = target, .disabled = {"winograd"}});
    EXPECT_FALSE(is_winograd(check_convolution(layers[0], direct)));
  }
}

TEST(Winograd, WideLayersShareTheirKernel) {
  const auto compiler = new_compiler({.threads = 1});
  for (const int64_t channels : {128, 256, 320}) {
    const Graph graph = layer({1, channels, 12, 12}, channels, same_window(3));
    EXPECT_TRUE(is_winograd(check_convolution(graph, *compiler)));
  }
  EXPECT_EQ(compiler->statistics().kernels_compiled, 1);
}

TEST(Winograd, LeavesExactSumsAlone) {
  const Graph graph = layer({2, 64, 23, 26}, 64, same_window(3), true);
  EXPECT_FALSE(is_winograd(check_convolution(graph, shared_compiler())));
}

/// Checks the share of every tap and input in every output.
void expect_filters(const cpu::Transform& transform, int64_t taps, int64_t stride) {
  for (int64_t output = 0; output < transform.outputs(); ++output) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t input = 0; input < std::ssize(transform.input[0]); ++input) {
        double share = 0;
        for (int64_t i = 0; i < transform.size(); ++i) {
          share +=
              transform.output[output][i] * transform.filter[i][tap] * transform.input[i][input];
        }
        ASSERT_NEAR(share, input == output * stride + tap ? 1 : 0, 1e-9);
      }
    }
  }
}

TEST(Winograd, TransformsComputeTheDirectFilter) {
  ASSERT_TRUE(cpu::has_transform(4, 3, 1) && cpu::has_transform(4, 3, 2));
  for (int64_t outputs = 1; outputs <= 8; ++outputs) {
    for (int64_t taps = 1; taps <= 9; ++taps) {
      for (int64_t stride = 1; stride <= 4; ++stride) {
        SCOPED_TRACE(testing::Message() << outputs << " of " << taps << '/' << stride);
        if (cpu::has_transform(outputs, taps, stride)) {
          expect_filters(cpu::make_transform(outputs, taps, stride), taps, stride);
        }
      }
    }
  }
}

/// The weights of one panel are larger than any cache.
TEST(Convolution, LongReductionsRunInChunks) {
  for (const std::string& target : runnable_targets()) {
    pipeline::Compiler& compiler =
        shared_compiler({.threads = 2, .target = target, .disabled = {"winograd"}});
    check_convolution(layer({1, 1030, 5, 5}, 70, same_window(3)), compiler);
    check_convolution(layer({2, 9001, 3, 3}, 70, Window(2)), compiler);
  }
}

/// Its size, 2^64 words, would wrap around to nothing.
TEST(Convolution, APatchBeyondAnyMemoryIsRefused) {
  Net net;
  const WindowAxis axis{4, 1, ((1 << 24) - 1) / 3, 1 << 23, (1 << 23) - 1};
  const NodeId weights = net.broadcast(net.number(1), {1, 1 << 16, 4, 4});
  const Graph graph =
      net.finish({net.convolution(net.floats({1, 1 << 16, 1, 1}), weights, {axis, axis})});
  EXPECT_FAILURE(invalid, "overflows", shared_compiler().compile(graph));
}

TEST(Winograd, LeavesLongStridesAlone) {
  const Graph graph = layer({1, 16, 1, 1 << 15}, 16, {{}, {1 << 13, 1 << 13}});
  EXPECT_FALSE(is_winograd(check_convolution(graph, shared_compiler())));
}

TEST(MatrixProduct, RandomOnesAgreeWithTheEvaluator) {
  check_on_cpu(2, random_matrix_product);
}

TEST(MatrixProduct, FewRowsReadVariableWeightsWhereTheyLie) {
  for (const std::string& target : runnable_targets()) {
    pipeline::Compiler& compiler = shared_compiler({.threads = 2, .target = target});
    for (const auto& [batch, rows, depth, columns] : std::vector<std::array<int64_t, 4>>{
             {1, 1, 70, 512}, {3, 2, 5, 192}, {2, 7, 9000, 48}, {1, 1, 2, 16}, {1, 1, 2, 512}}) {
      Net net;
      const NodeId wide = net.floats({batch, depth, columns + 3});
      const Graph graph = net.finish(
          {net.matrix_product(net.floats({batch, rows, depth}), net.slice(wide, 2, 3, columns))});
      expect_right(graph, network_tolerance, compiler);
      EXPECT_NE(compiler.dump(graph, "select").find("reads_weights_in_place=true"),
                std::string::npos)
          << target << ' ' << columns;
    }
  }
}

TEST(Convolution, APointwiseLayerJoinsTheDepthwiseOneAfterIt) {
  int64_t joined = 0;
  for_each_seed(4, [&](Random& random) {
    Surroundings net(random);
    Window window(2);
    for (WindowAxis& axis : window) {
      axis = {random.pick({2, 3, 3, 5}), random.pick({1, 2})};
      axis.dilation = axis.taps <= 3 ? random.pick({1, 1, 2}) : 1;
      axis.pad_before = random.between(0, axis.taps - 1);
      axis.pad_after = random.between(0, axis.taps - 1);
    }
    const int64_t inputs = random.pick({1, 3, 16});
    const int64_t channels = random.pick({16, 21, 48, 100});
    const NodeId x = net.operand({random.between(1, 2), inputs,
                                  random_extent(random, window[0]) + random.pick({0, 20}),
                                  random_extent(random, window[1]) + random.pick({0, 0, 9, 140})});
    const NodeId sums =
        net.convolution(x, net.weights({channels, inputs, 1, 1}, inputs), Window(2));
    const NodeId between =
        random.one_in(4) ? sums : net.plus(sums, net.weights({channels, 1, 1}, 1));
    const int64_t taps = window[0].taps * window[1].taps;
    const Graph graph = net.deliver(
        net.convolution(between, net.weights({channels, 1, window[0].taps, window[1].taps}, taps),
                        window, channels));
    pipeline::Compiler& compiler = shared_compiler(random_options(random));
    expect_right(graph, 4 * (sum_tolerance(inputs) + sum_tolerance(taps)), compiler);
    joined += std::ranges::count_if(
        compiler.compile(graph)->explain({}).steps,
        [](const StepReport& step) { return step.kind.starts_with("convolution 1x1 and"); });
  });
  // A prologue on the input keeps them apart.
  EXPECT_GT(joined, 0);
}

TEST(Attention, RandomOnesAgreeWithTheEvaluator) {
  check_on_cpu(6, random_attention);
}

} // namespace
} // namespace sennit::test
