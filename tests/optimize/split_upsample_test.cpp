// Upsampled channels are convolved at their low resolution.
#include "optimize/support.hpp"

namespace sennit::optimize {
namespace {

class SplitUpsample : public PassTest {
protected:
  NodeId resize(NodeId value, const graph::Numbers& rows = {0, 0, 1, 1}) {
    return b.resize(
        value, {graph::tensor(i32, {4, 1}, rows), graph::tensor(i32, {6, 1}, {0, 0, 0, 1, 1, 1})});
  }

  NodeId low = input({2, 3, 2, 2});
  NodeId high = input({2, 2, 4, 6});
};

TEST_F(SplitUpsample, AddsTheLowResolutionPartInTheEpilogue) {
  EXPECT_EQ(steps({relu(biased(convolve(b.concat({resize(low), high}, 1), 5)))}),
            "convolution[2x5x2x2] convolution+[2x5x4x6]");
}

TEST_F(SplitUpsample, TakesSeveralPartsInAnyPlace) {
  EXPECT_EQ(steps({convolve(b.concat({high, resize(low), high, resize(low)}, 1), 5)}),
            "convolution[2x5x2x2] convolution[2x5x2x2] convolution+[2x5x4x6]");
}

TEST_F(SplitUpsample, WithoutAConcatTheMapsStayAtTheLowResolution) {
  const NodeId activated = relu(biased(convolve(resize(low), 2)));
  EXPECT_EQ(steps({apply(Op::add, activated, high)}), "convolution+[2x2x2x2] map[2x2x4x6]");
}

TEST_F(SplitUpsample, LeavesUnevenRepeats) {
  EXPECT_EQ(steps({convolve(resize(low, {0, 1, 1, 1}), 5)}),
            "resize[2x3x4x6] convolution[2x5x4x6]");
}

TEST_F(SplitUpsample, LeavesAResizeWithAnotherReader) {
  const NodeId resized = resize(low);
  EXPECT_EQ(steps({resized, convolve(b.concat({resized, high}, 1), 5)}),
            "resize[2x3x4x6] convolution[2x5x4x6]");
}

TEST_F(SplitUpsample, LeavesLargerWindows) {
  EXPECT_EQ(steps({convolve(resize(low), 5, {3})}), "resize[2x3x4x6] convolution[2x5x2x4]");
}

} // namespace
} // namespace sennit::optimize
