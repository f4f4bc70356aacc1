// A sum pool changes places with a pointwise convolution only where that is the same sum.
#include "optimize/support.hpp"

namespace sennit::optimize {
namespace {

class PoolFirst : public PassTest {
protected:
  NodeId pool(NodeId value, const graph::WindowAxis& axis = {2, 2}) {
    return b.pool(value, {axis, axis}, graph::Reducer::sum);
  }

  NodeId x = input({2, 3, 4, 5});
};

TEST_F(PoolFirst, MakesTheActivationThePoolsPrologue) {
  EXPECT_EQ(steps({pool(convolve(relu(x), 6))}), "+pool[2x3x2x2] convolution[2x6x2x2]");
}

TEST_F(PoolFirst, CountsTheBiasOnceForEachTap) {
  EXPECT_EQ(steps({pool(biased(convolve(x, 6)), {3, 2})}), "pool[2x3x1x2] convolution+[2x6x1x2]");
}

TEST_F(PoolFirst, LeavesAnAddendThatVariesByPixel) {
  EXPECT_EQ(steps({pool(apply(Op::add, convolve(x, 6), weights({5})))}),
            "convolution+[2x6x4x5] pool[2x6x2x2]");
}

TEST_F(PoolFirst, LeavesPaddedPoolsAndMaxima) {
  const NodeId padded = pool(biased(convolve(x, 6)), {2, 2, 1, 0, 1});
  EXPECT_EQ(steps({padded, b.pool(convolve(x, 6), {{2, 2}, {2, 2}}, graph::Reducer::maximum)}),
            "convolution+[2x6x4x5] pool[2x6x2x3] convolution[2x6x4x5] pool[2x6x2x2]");
}

TEST_F(PoolFirst, LeavesAConvolutionThatIsNeededAnyway) {
  const NodeId sums = convolve(x, 6);
  EXPECT_EQ(steps({sums, pool(sums)}), "convolution[2x6x4x5] pool[2x6x2x2]");
}

} // namespace
} // namespace sennit::optimize
