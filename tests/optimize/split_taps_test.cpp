// A dilated convolution becomes its taps where that spares work on padding, with the same sums.
#include "optimize/support.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

class SplitTaps : public PassTest {
protected:
  static graph::WindowAxis atrous(int64_t dilation) { return {3, 1, dilation, dilation, dilation}; }

  NodeId x = input({2, 48, 4, 6});
};

TEST_F(SplitTaps, DropsTheTapsThatSeeOnlyPadding) {
  EXPECT_EQ(steps({biased(convolve(x, 2, atrous(6)))}), "convolution+[2x2x4x6]");
  EXPECT_EQ(result[result[result.outputs[0]].operands[1]].type.shape, (Shape{2, 48, 1, 1}));
}

TEST_F(SplitTaps, ComputesEachTapWhereItReachesAndSumsInTheLast) {
  EXPECT_EQ(steps({relu(convolve(x, 2, atrous(4)))}),
            "convolution[2x2x4x2] convolution[2x2x4x2] convolution+[2x2x4x6]");
}

TEST_F(SplitTaps, KeepsStridesAndUnevenPads) {
  const std::string listed = steps({convolve(x, 2, {3, 2, 3, 4, 7})});
  EXPECT_GT(std::ranges::count(listed, '['), 4) << listed;
}

TEST_F(SplitTaps, LeavesWindowsThatMostlySeeTheInput) {
  EXPECT_EQ(steps({convolve(input({1, 48, 12, 12}), 2, atrous(2))}), "convolution[1x2x12x12]");
}

} // namespace
} // namespace sennit::optimize
