// Breaks each invariant of a valid graph, and sees the verifier refuse it.
#include "base/failure.hpp"
#include "graph/tensors.hpp"
#include "graph/text.hpp"

namespace sennit::graph {
namespace {

class Verify : public testing::Test {
protected:
  void SetUp() override {
    graph.nodes[3].epilogue = {scale_and_add(2), {2}};
    verify(graph);
  }

  testing::AssertionResult refuses(std::string_view words) const {
    return fails(ErrorKind::internal, words, [&] { verify(graph); });
  }

  Graph graph = parse(R"(
    %0: f32[2x2] = input() index=0
    %1: f32[2x2] = constant() values=[1, 2, 3, 4]
    %2: f32[2x2] = transpose(%0) permutation=[1, 0]
    %3: f32[2x2] = matrix_product(%0, %1) name="product"
    outputs(%3))");
  Node& product = graph.nodes[3];
};

TEST_F(Verify, OperandsComeFirst) {
  product.epilogue.operands = {3};
  EXPECT_TRUE(refuses("node %3 (matrix_product \"product\"): the operand %3 does not come before"));
}

TEST_F(Verify, FunctionsAreValid) {
  kernel::Function broken = *product.epilogue.function;
  broken.body.blocks[0].instructions.pop_back();
  product.epilogue.function = std::make_shared<kernel::Function>(broken);
  EXPECT_TRUE(refuses("node %3"));
}

TEST_F(Verify, TypesFollowTheRules) {
  product.type.element = f16;
  EXPECT_TRUE(refuses("expected the type f32[2x2], got f16[2x2]"));
  product.operands.pop_back();
  EXPECT_TRUE(refuses("expects 2 operands"));
}

TEST_F(Verify, ZeroPointsFitTheInput) {
  product = {MatrixProduct{-1}, {0, 1}, {i32, {2, 2}}};
  EXPECT_TRUE(refuses("no zero point for floats"));
  graph.nodes[0].type.element = graph.nodes[2].type.element = u8;
  graph.nodes[1] = {Constant::of(Tensor(i8, {2, 2})), {}, {i8, {2, 2}}};
  EXPECT_TRUE(refuses("an input that can hold the zero point -1"));
}

TEST_F(Verify, IntegerWeightsAreConstant) {
  graph.nodes[0].type.element = graph.nodes[2].type.element = i8;
  product = {MatrixProduct{}, {0, 2}, {i32, {2, 2}}};
  EXPECT_TRUE(refuses("does not support the element types of i8[2x2] and i8[2x2]"));
}

TEST_F(Verify, AttentionHasAValueForEachKey) {
  graph.nodes[2] = {Slice{}, {0}, {f32, {1, 2}}};
  product = {Attention{}, {0, 1, 2}, {f32, {2, 2}}};
  EXPECT_TRUE(refuses("as many columns on the left as rows on the right"));
}

TEST_F(Verify, FunctionsFitTheirOperands) {
  graph.nodes[2] = {Reshape{}, {0}, {f32, {4}}};
  EXPECT_TRUE(refuses("expected operands of shape [2x2]"));
  graph.nodes[2] = {Constant::of(Tensor(i32, {2, 2})), {}, {i32, {2, 2}}};
  EXPECT_TRUE(refuses("does not take an element of i32[2x2]"));
  product.epilogue.operands.clear();
  EXPECT_TRUE(refuses("takes 2 elements, got 1"));
}

TEST_F(Verify, FusedOperandsNeedAFunction) {
  product.epilogue.function = nullptr;
  EXPECT_TRUE(refuses("operands but no function"));
}

TEST_F(Verify, ViewsHaveNoFusedMaps) {
  graph.nodes[2].prologue = {scale_and_add(2), {1}};
  EXPECT_TRUE(refuses("transpose cannot have a prologue"));
}

TEST_F(Verify, ConstantsStayInsideTheirStorage) {
  View& view = std::get<Constant>(graph.nodes[1].operation).view;
  view.offset = 1;
  EXPECT_TRUE(refuses("outside its storage"));
  view.axes[0][0].stride = -2;
  EXPECT_TRUE(refuses("outside its storage"));
}

TEST_F(Verify, NothingComputesOnEmptyTensors) {
  graph.nodes[2] = {Slice{}, {0}, {f32, {0, 2}}};
  EXPECT_TRUE(refuses("the result is empty"));
  graph.nodes[0].type.shape = {0, 2};
  EXPECT_TRUE(refuses("the operand %0 is empty"));
}

TEST_F(Verify, TheInputListIsTrue) {
  graph.inputs = {0, 1};
  EXPECT_TRUE(refuses("%1 is listed as input 1"));
  graph.inputs.clear();
  EXPECT_TRUE(refuses("does not list this node as input 0"));
}

TEST_F(Verify, OutputsAreNodes) {
  graph.outputs = {4};
  EXPECT_TRUE(refuses("the output %4"));
}

} // namespace
} // namespace sennit::graph
