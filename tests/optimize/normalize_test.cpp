// A layer normalization is recognized in its spelled-out forms, and near misses are not.
#include "optimize/support.hpp"

namespace sennit::optimize {
namespace {

class Normalize : public PassTest {
protected:
  NodeId mean(NodeId value, const Axes& axes) {
    const int64_t count = element_count(permuted(b.shape(value), axes));
    return apply(Op::divide, b.reduce(value, axes, graph::Reducer::sum), number(count));
  }
  NodeId centered(NodeId value, const Axes& axes) {
    return apply(Op::subtract, value, mean(value, axes));
  }
  NodeId deviation(NodeId difference, const Axes& axes) {
    const NodeId variance = mean(apply(Op::multiply, difference, difference), axes);
    return b.map("root", {apply(Op::add, number(0.25), variance)},
                 [](const Exprs& padded) { return square_root(padded[0]); });
  }
  bool normalizes(NodeId numerator, NodeId denominator) {
    return steps({apply(Op::divide, numerator, denominator)}).find("normalize") !=
           std::string::npos;
  }

  NodeId x = input({2, 4, 4});
};

TEST_F(Normalize, BecomesOneStepWithItsGain) {
  const NodeId difference = centered(x, {2});
  const NodeId normalized = apply(Op::divide, difference, deviation(difference, {2}));
  EXPECT_EQ(steps({apply(Op::multiply, normalized, weights({4}))}), "normalize+[2x4x4]");
}

TEST_F(Normalize, SpansSeveralAxesAndMaySubtractTwice) {
  EXPECT_TRUE(normalizes(centered(x, {0, 1}), deviation(centered(x, {0, 1}), {0, 1})));
}

TEST_F(Normalize, NeedsBothStatisticsAlongOneAxis) {
  const NodeId difference = centered(x, {1});
  EXPECT_FALSE(normalizes(difference, deviation(difference, {2})));
}

TEST_F(Normalize, NeedsEachMeanToMeetItsOwnLine) {
  const NodeId difference = apply(Op::subtract, x, b.reshape(mean(x, {1}), {2, 4, 1}));
  EXPECT_FALSE(normalizes(difference, deviation(difference, {2})));
}

TEST_F(Normalize, NeedsTheDeviationOfTheSameTensor) {
  EXPECT_FALSE(normalizes(centered(x, {2}), deviation(centered(relu(x), {2}), {2})));
}

TEST_F(Normalize, IsNotARootMeanSquare) {
  EXPECT_FALSE(normalizes(centered(x, {2}), deviation(x, {2})));
}

} // namespace
} // namespace sennit::optimize
