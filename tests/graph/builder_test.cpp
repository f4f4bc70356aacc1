// The builder's types, the forms that it brings operators into, and what it refuses.
#include "base/failure.hpp"
#include "base/text.hpp"
#include "evaluate/fold.hpp"
#include "graph/tensors.hpp"

#include <limits>

namespace sennit::graph {
namespace {

const Window three_by_three{{.taps = 3}, {.taps = 3}};

class Building : public testing::Test {
protected:
  NodeId input(const Shape& shape, ElementType element = f32) { return b.input({element, shape}); }
  NodeId indices(const Shape& shape, const Numbers& numbers) {
    return b.constant(tensor(i64, shape, numbers));
  }

  /// Finishes the graph, and lists its nodes but for the inputs.
  std::string outline(NodeId output) {
    const Graph graph = b.finish({output});
    verify(graph);
    std::vector<std::string> nodes;
    for (const Node& node : graph.nodes) {
      if (!node.is<Input>()) {
        nodes.push_back(text(name_of(node.operation), ' ', node.type));
      }
    }
    return join(nodes);
  }

  Builder b{uncached_folder()};
};

TEST(BroadcastShapes, FollowsNumPy) {
  EXPECT_EQ(broadcast_shapes({3, 1, 5}, {4, 1}), (Shape{3, 4, 5}));
  EXPECT_EQ(broadcast_shapes({1}, {2, 0}), (Shape{2, 0}));
  EXPECT_FAILURE(invalid, "[2x3] and [2] do not broadcast", broadcast_shapes({2, 3}, {2}));
}

TEST_F(Building, FinishKeepsInputsAndDropsDeadNodes) {
  const NodeId x = input({4});
  b.softmax(x, 0);
  input({2});
  b.set_name("kept");
  const NodeId sum = plus(b, x, x);
  const Graph graph = b.finish({sum, x, sum});
  verify(graph);
  EXPECT_EQ(graph.inputs, (NodeIds{0, 1}));
  EXPECT_EQ(graph.outputs, (NodeIds{2, 0, 2}));
  EXPECT_EQ(graph[2].name, "kept");
}

TEST_F(Building, AddKeepsAFusedNodeAsItIs) {
  const NodeId x = input({2, 3});
  b.softmax(x, 0);
  const NodeId y = input({2, 3});
  b.set_name("other");
  const Node node{
      Softmax{1}, {x}, {f32, {2, 3}}, "own", {scale_and_add(2), {y}}, {scale_and_add(3), {x}},
      {"scale"}};
  const Graph graph = b.finish({b.add(node)});
  verify(graph);
  EXPECT_EQ(graph[2].all_operands(), (NodeIds{0, 1, 0}));
  EXPECT_EQ(graph[2].name, "own");
  EXPECT_EQ(graph[2].fused, node.fused);
  EXPECT_EQ(graph[2].epilogue.function, node.epilogue.function);
}

TEST_F(Building, MapsBroadcastExplicitly) {
  EXPECT_EQ(outline(plus(b, input({2, 3}), input({3}))),
            "reshape f32[1x3], broadcast f32[2x3], map f32[2x3]");
}

TEST_F(Building, MapsOnHalvesRoundOnlyFloatResultsBack) {
  const NodeId x = input({2}, f16);
  EXPECT_EQ(b.type(plus(b, x, x)).element, f16);
  EXPECT_EQ(b.type(b.map("negative", {x}, [](auto& e) { return e[0] < 0; })).element, boolean);
  EXPECT_EQ(b.type(b.convert(x, f32)).element, f32);
  EXPECT_EQ(b.convert(x, f16), x);
}

TEST_F(Building, ConstantHalfWeightsStayAsTheyAre) {
  EXPECT_EQ(outline(b.convolution(input({1, 1, 3, 3}, f16), b.constant(counting({1, 1, 3, 3}, f16)),
                                  three_by_three)),
            "constant f16[1x1x3x3], map f32[1x1x3x3], convolution f32[1x1x1x1], map f16[1x1x1x1]");
  EXPECT_EQ(outline(b.matrix_product(input({2, 3}), b.constant(counting({3, 4}, bf16)))),
            "constant bf16[3x4], matrix_product f32[2x4]");
  EXPECT_EQ(outline(b.matrix_product(input({2, 3}), input({3, 4}, bf16))),
            "map f32[3x4], matrix_product f32[2x4]");
}

TEST_F(Building, OneSpatialAxisBecomesOneRow) {
  EXPECT_EQ(outline(b.pool(input({1, 2, 9}), {{.taps = 3, .stride = 3}}, Reducer::sum)),
            "reshape f32[1x2x1x9], pool f32[1x2x1x3], reshape f32[1x2x3]");
}

TEST_F(Building, MatrixProductsHaveNumPysShapes) {
  EXPECT_EQ(b.shape(b.matrix_product(input({5, 1, 2, 3}), input({6, 3, 4}))), (Shape{5, 6, 2, 4}));
  EXPECT_EQ(b.shape(b.matrix_product(input({3}), input({6, 3, 4}))), (Shape{6, 4}));
  EXPECT_EQ(b.shape(b.matrix_product(input({6, 2, 3}), input({3}))), (Shape{6, 2}));
  EXPECT_EQ(b.shape(b.matrix_product(input({3}), input({3}))), Shape{});
}

TEST_F(Building, AdjacentAxesAreReducedAsOne) {
  EXPECT_EQ(outline(b.reduce(input({2, 3, 4, 5}), {3, 0, 2}, Reducer::sum)),
            "reshape f32[2x3x20], reduce f32[2x3x1], reshape f32[2x3x1x1], reduce f32[1x3x1x1]");
  EXPECT_EQ(outline(b.reduce(input({2, 1}), {1}, Reducer::sum)), "");
}

TEST_F(Building, ViewsThatChangeNothingReturnTheirOperand) {
  const NodeId x = input({2, 3, 4});
  EXPECT_EQ(b.reshape(x, {2, 3, 4}), x);
  EXPECT_EQ(b.transpose(x, {0, 1, 2}), x);
  EXPECT_EQ(b.slice(x, 1, 0, 3), x);
  EXPECT_EQ(b.broadcast(x, {2, 3, 4}), x);
  EXPECT_EQ(b.concat({input({2, 0, 4}), x}, 1), x);
  EXPECT_EQ(b.pad(x, 1, 0, 0, input({})), x);
  EXPECT_EQ(b.reshape(b.reshape(x, {24}), {2, 3, 4}), x);
  EXPECT_EQ(b.transpose(b.transpose(x, {1, 2, 0}), {2, 0, 1}), x);
  EXPECT_NE(b.slice(x, 1, 2, 3, -1), x);
  const NodeId square = input({3, 3});
  EXPECT_NE(b.transpose(square, {1, 0}), square);
}

TEST_F(Building, ViewsOfOneKindCollapseExceptSlices) {
  EXPECT_EQ(outline(b.reshape(b.reshape(input({2, 6}), {12}), {3, 4})), "reshape f32[3x4]");
  EXPECT_EQ(outline(b.transpose(b.transpose(input({2, 3, 4}), {1, 0, 2}), {0, 2, 1})),
            "transpose f32[3x4x2]");
  EXPECT_EQ(outline(b.broadcast(b.broadcast(input({1, 1}), {2, 1}), {2, 3})), "broadcast f32[2x3]");
  EXPECT_EQ(outline(b.slice(b.slice(input({8}), 0, 2, 4), 0, 1, 2)), "slice f32[4], slice f32[2]");
}

TEST_F(Building, EvenlySpacedIndicesBecomeASlice) {
  EXPECT_EQ(outline(b.gather(input({2, 5}), indices({}, {-1}), 1)),
            "slice f32[2x1], reshape f32[2]");
  EXPECT_EQ(outline(b.gather(input({2, 5}), indices({3}, {-1, 2, 0}), 1)), "slice f32[2x3]");
  EXPECT_EQ(outline(b.gather(input({2, 5}), indices({3}, {1, 1, 1}), 1)),
            "slice f32[2x1], broadcast f32[2x3]");
  EXPECT_EQ(outline(b.gather(input({2, 5}), indices({3}, {0, 1, 3}), 1)),
            "constant i64[3], gather f32[2x3]");
}

TEST_F(Building, RefusesConvolutionsThatDoNotFit) {
  const NodeId x = input({1, 4, 8, 8});
  const auto convolve = [&](const Shape& weights, int64_t groups) {
    b.convolution(x, input(weights), three_by_three, groups);
  };
  EXPECT_FAILURE(invalid, "got f32[1x4x8x8] and f32[6x3x3x3]", convolve({6, 3, 3, 3}, 1));
  EXPECT_FAILURE(invalid, "divide into 4 groups", convolve({6, 1, 3, 3}, 4));
  EXPECT_FAILURE(invalid, "divide into 0 groups", convolve({6, 1, 3, 3}, 0));
  EXPECT_FAILURE(invalid, "window of 3x3", convolve({6, 4, 3, 1}, 1));
  EXPECT_FAILURE(invalid, "rank 4, got f32[6x4x3]", convolve({6, 4, 3}, 1));
}

TEST_F(Building, RefusesViewsThatDoNotFit) {
  const NodeId x = input({2, 3});
  constexpr int64_t largest = std::numeric_limits<int64_t>::max();
  EXPECT_FAILURE(invalid, "as many elements as [5], got f32[2x3]", b.reshape(x, {5}));
  EXPECT_FAILURE(invalid, "negative extent", b.reshape(x, {-2, -3}));
  EXPECT_FAILURE(invalid, "(1, 1) is not a permutation", b.transpose(x, {1, 1}));
  EXPECT_FAILURE(invalid, "f32[2x3] has no axis 2", b.slice(x, 2, 0, 1));
  EXPECT_FAILURE(invalid, "elements 1 to 3 along axis 1", b.slice(x, 1, 1, 3));
  EXPECT_FAILURE(invalid, "elements 0 to -1", b.slice(x, 1, 0, 2, -1));
  EXPECT_FAILURE(invalid, "negative extent", b.slice(x, 1, 0, -1));
  EXPECT_FAILURE(invalid, "overflows", b.slice(x, 1, 1, 2, largest));
  EXPECT_FAILURE(invalid, "broadcasts to [2x6]", b.broadcast(x, {2, 6}));
  EXPECT_FAILURE(invalid, "broadcasts to [3]", b.broadcast(x, {3}));
  EXPECT_FAILURE(invalid, "overflows", b.broadcast(x, {largest / 8, 2, 3}));
  EXPECT_FAILURE(invalid, "differ only along axis 1", b.concat({x, input({3, 3})}, 1));
  EXPECT_FAILURE(invalid, "and i32[2x3]", b.concat({x, input({2, 3}, i32)}, 1));
  EXPECT_FAILURE(invalid, "at least one operand", b.concat({}, 0));
  EXPECT_FAILURE(invalid, "cannot pad axis 1", b.pad(x, 1, -2, -2, input({})));
  EXPECT_FAILURE(invalid, "one element of its type", b.pad(x, 1, 1, 1, x));
}

TEST_F(Building, RefusesOtherOperandsThatDoNotFit) {
  const NodeId x = input({2, 3});
  EXPECT_FAILURE(invalid, "got f32[2x3] and f32[2x3]", b.matrix_product(x, x));
  EXPECT_FAILURE(invalid, "vectors or matrices", b.matrix_product(x, input({})));
  EXPECT_FAILURE(invalid, "got 1 twice", b.reduce(x, {1, 1}, Reducer::sum));
  EXPECT_FAILURE(invalid, "no axis 2", b.softmax(x, 2));
  EXPECT_FAILURE(invalid, "from -3 to 2, got 3", b.gather(x, indices({1}, {3}), 1));
  EXPECT_FAILURE(invalid, "integer indices", b.gather(x, x, 1));
  EXPECT_FAILURE(invalid, "elements along axis 0", b.gather(input({0}), input({1}, i32), 0));
  const Tensor table = tensor(i32, {2, 1}, {0, 2});
  EXPECT_FAILURE(invalid, "indices below 2, got 2", b.resize(input({1, 1, 3, 2}), {table, table}));
  EXPECT_FAILURE(invalid, "2 or 4 tables", b.resize(input({1, 1, 3, 3}), {table}));
}

TEST_F(Building, BlamesItselfForWhatItLacks) {
  EXPECT_FAILURE(unsupported, "softmax does not support the element types of f64[3]",
                 b.softmax(input({3}, f64), 0));
  EXPECT_FAILURE(unsupported, "i32[1x3]", b.matrix_product(input({3}, i32), input({3}, i32)));
  EXPECT_FAILURE(unsupported, "bool[3]", b.reduce(input({3}, boolean), {0}, Reducer::sum));
  EXPECT_FAILURE(unsupported, "1 or 2 spatial axes",
                 b.pool(input({1, 1, 2, 2, 2}), Window(3), Reducer::sum));
}

} // namespace
} // namespace sennit::graph
