// Maps of a concat move into the producers of its parts, if all of them can take them.
#include "optimize/support.hpp"

namespace sennit::optimize {
namespace {

class SplitMaps : public PassTest {
protected:
  NodeId flat(int64_t taps) {
    const NodeId map = convolve(x, 3, {taps});
    return b.reshape(map, {1, 3, element_count(b.shape(map)) / 3});
  }

  NodeId x = input({1, 2, 3, 3});
};

TEST_F(SplitMaps, ReachThroughViewsAndSliceTheirConstants) {
  const NodeId joined = b.concat({flat(1), weights({1, 3, 2}), flat(2)}, 2);
  EXPECT_EQ(steps({relu(apply(Op::add, joined, weights({3, 15})))}),
            "convolution+[1x3x3x3] convolution+[1x3x2x2]");
}

TEST_F(SplitMaps, ReachIntoNestedConcats) {
  const NodeId inner = relu(b.concat({flat(1), flat(1)}, 1));
  EXPECT_EQ(steps({b.convert(b.concat({inner, flat(1)}, 1), f64)}),
            "convolution+:f64[1x3x3x3] convolution+:f64[1x3x3x3] convolution+:f64[1x3x3x3]");
}

TEST_F(SplitMaps, LeaveAPartWithAnotherReader) {
  const NodeId shared = convolve(x, 3);
  EXPECT_EQ(steps({shared, relu(b.concat({shared, convolve(x, 1)}, 1))}),
            "convolution[1x3x3x3] convolution[1x1x3x3] map[1x4x3x3]");
}

TEST_F(SplitMaps, LeaveAConcatWithAnInput) {
  EXPECT_EQ(steps({relu(b.concat({x, convolve(x, 1)}, 1))}), "convolution[1x1x3x3] map[1x3x3x3]");
}

} // namespace
} // namespace sennit::optimize
