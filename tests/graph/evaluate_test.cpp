// The evaluator against values worked out by hand.
#include "base/failure.hpp"
#include "evaluate/fold.hpp"
#include "graph/tensors.hpp"

#include <cmath>

namespace sennit::graph {
namespace {

using Build = std::function<NodeId(Builder&, NodeId)>;

Numbers results(const Tensor& input, const Build& build) {
  return numbers_of(run(input, build));
}

void expect_close(const Numbers& actual, const Numbers& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_FLOAT_EQ(static_cast<float>(actual[i]), static_cast<float>(expected[i])) << "at " << i;
  }
}

Build convolution(const Tensor& weights, const Window& window, int64_t groups = 1) {
  return
      [=](Builder& b, NodeId x) { return b.convolution(x, b.constant(weights), window, groups); };
}

Build product_with(const Tensor& right) {
  return [=](Builder& b, NodeId x) { return b.matrix_product(x, b.constant(right)); };
}

Build pool(const Window& window, Reducer reducer) {
  return [=](Builder& b, NodeId x) { return b.pool(x, window, reducer); };
}

Build reduce(const Axes& axes, Reducer reducer) {
  return [=](Builder& b, NodeId x) { return b.reduce(x, axes, reducer); };
}

// Weights that are powers of ten spell out, digit by digit, the inputs that each result saw.

TEST(Evaluate, ConvolutionWithStrideDilationAndUnevenPads) {
  const Tensor weights = tensor(f32, {1, 1, 2, 2}, {1000, 100, 10, 1});
  const Window window{{.taps = 2, .stride = 2, .pad_before = 1},
                      {.taps = 2, .dilation = 2, .pad_after = 1}};
  EXPECT_EQ(results(counting({1, 1, 3, 3}), convolution(weights, window)),
            (Numbers{13, 20, 4679, 5080}));
}

TEST(Evaluate, ConvolutionWithGroupsAndBatch) {
  const Tensor weights = tensor(f16, {4, 2, 1}, {10, 1, 1, 10, 100, 1, 1, 100});
  EXPECT_EQ(results(counting({2, 4, 1}), convolution(weights, Window(1), 2)),
            (Numbers{12, 21, 304, 403, 56, 65, 708, 807}));
}

TEST(Evaluate, ConvolutionOverManyPixels) {
  Numbers expected;
  for (int i = 1; i < 40; ++i) {
    expected.push_back(100 * i + i + 1);
  }
  EXPECT_EQ(results(counting({1, 1, 40}), convolution(tensor(f32, {1, 1, 2}, {100, 1}), {{2}})),
            expected);
}

TEST(Evaluate, MatrixProduct) {
  const Tensor right = tensor(f32, {2, 2, 2}, {10, 1, 1, 0, 1, 100, 10, 1});
  EXPECT_EQ(results(counting({2, 2, 2}), product_with(right)),
            (Numbers{12, 1, 34, 3, 65, 506, 87, 708}));
  EXPECT_EQ(results(counting({2}), product_with(right)), (Numbers{12, 1, 21, 102}));
}

TEST(Evaluate, IntegerConvolutionPadsWithTheZeroPoint) {
  const Tensor sums = run(tensor(u8, {1, 1, 3}, {201, 255, 0}), [](Builder& b, NodeId x) {
    const NodeId weights = b.constant(tensor(i16, {1, 1, 2}, {255, -1}));
    return b.convolution(x, weights, {{.taps = 2, .pad_before = 1}}, 1, false, 200);
  });
  EXPECT_EQ(sums.element(), i32);
  EXPECT_EQ(numbers_of(sums), (Numbers{-1, 255 - 55, 55 * 255 + 200}));
}

TEST(Evaluate, IntegerProductIsExactBeyondF32) {
  constexpr int64_t depth = 1001;
  const auto product = [&](Builder& b, NodeId x) {
    return b.matrix_product(x, b.constant(tensor(i8, {depth}, Numbers(depth, 127))), -128);
  };
  EXPECT_EQ(results(tensor(i8, {depth}, Numbers(depth, 127)), product), Numbers{255 * 127 * depth});
}

TEST(Evaluate, AttentionMapsItsScores) {
  const auto attend = [](Builder& b, NodeId queries) {
    Node node{Attention{},
              {queries, b.constant(tensor(f32, {1, 2}, {0, 1})),
               b.constant(tensor(f32, {2, 3}, {4, 0, 8, 0, 4, 8}))},
              {f32, {2, 3}}};
    node.prologue = {scale_and_add(2), {b.constant(tensor(f32, {2, 2}, {0, -2, std::log(3), 0}))}};
    node.epilogue = {scale_and_add(10), {b.constant(counting({2, 3}))}};
    return b.add(node);
  };
  expect_close(results(tensor(f32, {2, 1}, {1, 0}), attend), {21, 22, 83, 34, 15, 86});
}

TEST(Evaluate, SumsInDoublePrecision) {
  const Tensor x = tensor(f32, {3}, {1e9, 1, -1e9});
  EXPECT_EQ(results(x, product_with(tensor(f32, {3}, {1, 1, 1}))), Numbers{1});
  EXPECT_EQ(results(x, reduce({0}, Reducer::sum)), Numbers{1});
}

TEST(Evaluate, FlushesDenormals) {
  const Tensor tiny = tensor(f32, {1}, {1e-20});
  EXPECT_EQ(results(tiny, product_with(tiny)), Numbers{0});
}

TEST(Evaluate, PaddingTakesNoPartInAPool) {
  const Tensor x = tensor(i8, {1, 1, 2, 3}, {-1, -2, -3, -4, -5, -6});
  const Window window{{.taps = 2, .pad_after = 1}, {.taps = 2, .stride = 2, .pad_before = 1}};
  EXPECT_EQ(results(x, pool(window, Reducer::maximum)), (Numbers{-1, -2, -4, -5}));
  EXPECT_EQ(results(x, pool(window, Reducer::product)), (Numbers{4, 180 - 256, -4, 30}));
}

TEST(Evaluate, PoolInCeilMode) {
  const WindowAxis axis = with_ceil_mode({7, 3, 1, 3, 3}, 9);
  EXPECT_EQ(results(counting({1, 1, 9}), pool({axis}, Reducer::sum)), (Numbers{10, 28, 39, 24}));
}

TEST(Evaluate, APoolSpendsNoTimeInItsPadding) {
  constexpr int64_t huge = int64_t{1} << 23;
  const Window window{{huge + 1, 1, 1, huge}, {huge + 3, 1, 1, huge}};
  EXPECT_EQ(results(counting({1, 1, 1, 3}), pool(window, Reducer::sum)), Numbers{6});
}

TEST(Evaluate, Reductions) {
  const Tensor x = counting({2, 2, 2});
  EXPECT_EQ(results(x, reduce({1}, Reducer::sum)), (Numbers{4, 6, 12, 14}));
  EXPECT_EQ(results(x, reduce({0, 2}, Reducer::product)), (Numbers{60, 672}));
  EXPECT_EQ(results(x, reduce({1, 2}, Reducer::minimum)), (Numbers{1, 5}));
  EXPECT_EQ(results(tensor(u64, {2}, {0x1p63, 1}), reduce({0}, Reducer::maximum)), Numbers{0x1p63});
}

TEST(Evaluate, ExtremesPropagateNaN) {
  const Tensor x = tensor(f32, {3}, {1, std::nan(""), 2});
  EXPECT_TRUE(std::isnan(results(x, reduce({0}, Reducer::maximum))[0]));
  EXPECT_TRUE(std::isnan(results(x, reduce({0}, Reducer::minimum))[0]));
}

TEST(Evaluate, SoftmaxOfLargeValues) {
  const Tensor x = tensor(f32, {2, 2}, {1000, 0, 1000, std::log(3)});
  expect_close(results(x, [](Builder& b, NodeId in) { return b.softmax(in, 0); }),
               {0.5, 0.25, 0.5, 0.75});
}

TEST(Evaluate, Normalize) {
  const Tensor x = tensor(f32, {2, 2}, {1, 7, 5, 5});
  expect_close(results(x, [](Builder& b, NodeId in) { return b.normalize(in, 1, 16); }),
               {-0.6, 0.6, 0, 0});
}

TEST(Evaluate, ResizePicksOrBlends) {
  const auto resize = [](const std::vector<Tensor>& tables) {
    return [=](Builder& b, NodeId x) { return b.resize(x, tables); };
  };
  EXPECT_EQ(results(counting({1, 2, 2, 2}, u8),
                    resize({tensor(i32, {1, 1}, {1}), tensor(i32, {3, 1}, {1, 0, 0})})),
            (Numbers{4, 3, 3, 8, 7, 7}));
  EXPECT_EQ(results(counting({1, 1, 2, 2}),
                    resize({tensor(i32, {1, 2}, {0, 1}), tensor(i32, {2, 2}, {0, 1, 1, 1}),
                            tensor(f32, {1, 2}, {100, 1}), tensor(f32, {2, 2}, {10, 1, 1, 0})})),
            (Numbers{1234, 204}));
}

TEST(Evaluate, GatherWrapsAndClamps) {
  const auto pick = [](Builder& b, NodeId indices) {
    return b.gather(b.constant(counting({2, 3, 2})), indices, 1);
  };
  const Tensor picked = run(tensor(i32, {1, 3}, {-2, 9, -9}), pick);
  EXPECT_EQ(picked.shape(), (Shape{2, 1, 3, 2}));
  EXPECT_EQ(numbers_of(picked), (Numbers{3, 4, 5, 6, 1, 2, 9, 10, 11, 12, 7, 8}));
}

TEST(Evaluate, ViewsAndConcat) {
  const auto rearrange = [](Builder& b, NodeId x) {
    const NodeId columns = b.slice(b.transpose(x, {1, 0}), 0, 2, 2, -2);
    return b.concat({columns, b.broadcast(b.slice(x, 1, 1, 1), {2, 2})}, 1);
  };
  EXPECT_EQ(results(counting({2, 3}), rearrange), (Numbers{3, 6, 2, 2, 1, 4, 5, 5}));
}

TEST(Evaluate, PadsAndCrops) {
  const auto padded = [](int64_t before, int64_t after) {
    return results(counting({3}), [=](Builder& b, NodeId x) {
      return b.pad(x, 0, before, after, b.scalar(Scalar::from_double(f32, 9)));
    });
  };
  EXPECT_EQ(padded(2, 1), (Numbers{9, 9, 1, 2, 3, 9}));
  EXPECT_EQ(padded(-1, 1), (Numbers{2, 3, 9}));
  EXPECT_EQ(padded(1, -2), (Numbers{9, 1}));
  EXPECT_EQ(padded(-4, 3), (Numbers{9, 9}));
  EXPECT_EQ(padded(3, -5), Numbers{9});
  EXPECT_EQ(padded(-2, -1), Numbers{});
}

TEST(Evaluate, ThePrologueComesBeforePaddingAndTheEpilogueLast) {
  const auto fused = [](Builder& b, NodeId x) {
    const NodeId weights = b.constant(tensor(f32, {1, 1, 1, 2}, {100, 1}));
    Node node = b[b.convolution(x, weights, {{}, {.taps = 2, .pad_before = 1}})];
    node.prologue = {scale_and_add(10), {b.constant(tensor(f32, {1, 1, 1, 2}, {3, 4}))}};
    node.epilogue = {scale_and_add(10), {x}};
    return b.add(node);
  };
  EXPECT_EQ(results(counting({1, 1, 1, 2}), fused), (Numbers{131, 13242}));
}

TEST(Evaluate, OutputsSurviveTheirLastReader) {
  Builder b{uncached_folder()};
  const NodeId x = b.input({f32, {1}});
  const NodeId twice = plus(b, x, x);
  const Graph graph = b.finish({twice, plus(b, twice, x), x, b.constant(tensor(f32, {1}, {7}))});
  Numbers outputs;
  for (const Tensor& output : evaluate(graph, {counting({1})})) {
    outputs.push_back(numbers_of(output).at(0));
  }
  EXPECT_EQ(outputs, (Numbers{2, 3, 1, 7}));
  EXPECT_FAILURE(invalid, "expected f32[1], got f32[2]", evaluate(graph, {counting({2})}));
  EXPECT_FAILURE(invalid, "expected 1 inputs, got 0", evaluate(graph, {}));
}

} // namespace
} // namespace sennit::graph
