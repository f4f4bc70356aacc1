// Two products and a softmax become an attention, in the forms that exporters write.
#include "optimize/support.hpp"

namespace sennit::optimize {
namespace {

class Attention : public PassTest {
protected:
  NodeId masked_scores() {
    return apply(Op::add, apply(Op::divide, b.matrix_product(queries, keys), number(2)), mask);
  }

  NodeId queries = input({2, 3, 4, 2});
  NodeId keys = input({2, 3, 2, 5});
  NodeId values = input({2, 3, 5, 6});
  NodeId mask = input({2, 1, 1, 5});
};

TEST_F(Attention, KeepsTheScaleAndMaskOnTheScores) {
  EXPECT_EQ(steps({b.matrix_product(b.softmax(masked_scores(), 3), values)}),
            "+attention[2x3x4x6]");
}

TEST_F(Attention, LooksThroughRegroupedHeads) {
  const NodeId probabilities = b.softmax(b.reshape(masked_scores(), {6, 4, 5}), 2);
  const NodeId mixed =
      b.matrix_product(b.reshape(probabilities, {3, 2, 4, 5}), b.reshape(values, {3, 2, 5, 6}));
  EXPECT_EQ(steps({apply(Op::add, mixed, weights({2, 1, 6}))}), "+attention+[2x3x4x6]");
}

TEST_F(Attention, TransposesTheResultAndItsEpilogue) {
  const Axes swap{0, 1, 3, 2};
  const NodeId mixed =
      b.matrix_product(b.transpose(values, swap), b.transpose(b.softmax(masked_scores(), 3), swap));
  EXPECT_EQ(steps({apply(Op::add, mixed, weights({6, 4}))}), "+attention+[2x3x4x6]");
}

TEST_F(Attention, NeedsTheSoftmaxAlongTheKeys) {
  EXPECT_EQ(steps({b.matrix_product(b.softmax(masked_scores(), 2), values)}),
            "matrix_product+[2x3x4x5] softmax[2x3x4x5] matrix_product[2x3x4x6]");
}

TEST_F(Attention, NeedsTheRowsOfTheScoresIntact) {
  const NodeId probabilities = b.softmax(b.reshape(masked_scores(), {2, 3, 1, 20}), 3);
  EXPECT_EQ(steps({b.matrix_product(b.reshape(probabilities, {2, 3, 4, 5}), values)}),
            "matrix_product+[2x3x4x5] softmax[2x3x1x20] matrix_product[2x3x4x6]");
}

TEST_F(Attention, LeavesProbabilitiesThatAreReadElsewhere) {
  const NodeId probabilities = b.softmax(masked_scores(), 3);
  EXPECT_EQ(steps({probabilities, b.matrix_product(probabilities, values)}),
            "matrix_product+[2x3x4x5] softmax[2x3x4x5] matrix_product[2x3x4x6]");
}

} // namespace
} // namespace sennit::optimize
