// Window arithmetic, with the cases that runtimes are known to get wrong.
#include "base/failure.hpp"
#include "graph/window.hpp"

#include <limits>

namespace sennit::graph {
namespace {

constexpr int64_t largest = std::numeric_limits<int64_t>::max();

int64_t ceil_mode_extent(const WindowAxis& axis, int64_t input) {
  return output_extent(with_ceil_mode(axis, input), input);
}

TEST(Window, CountsTheWindowsThatFit) {
  EXPECT_EQ(output_extent({.taps = 3}, 3), 1);
  EXPECT_EQ(output_extent({.taps = 7, .stride = 2, .pad_before = 3, .pad_after = 3}, 224), 112);
  EXPECT_EQ(output_extent({.taps = 3, .stride = 2, .dilation = 2, .pad_after = 1}, 9), 3);
  EXPECT_EQ(output_extent({.taps = 3}, 0), 0);
}

TEST(Window, RefusesMalformedWindows) {
  EXPECT_FAILURE(invalid, "positive, got 0, 1 and 1", output_extent({.taps = 0}, 5));
  EXPECT_FAILURE(invalid, "positive, got 1, 0 and 1", with_same_padding({.stride = 0}, 5, true));
  EXPECT_FAILURE(invalid, "positive, got 1, 1 and -1", with_ceil_mode({.dilation = -1}, 5));
  EXPECT_FAILURE(invalid, "pads of 0 or more", output_extent({.pad_after = -1}, 5));
  EXPECT_FAILURE(invalid, "spans 7 does not fit an extent of 5", output_extent({.taps = 7}, 5));
}

TEST(Window, RefusesOverflow) {
  EXPECT_FAILURE(invalid, "overflows", output_extent({.taps = 3, .dilation = largest}, 5));
  EXPECT_FAILURE(invalid, "overflows", output_extent({.pad_before = largest}, 5));
  EXPECT_FAILURE(invalid, "overflows", with_ceil_mode({.stride = largest - 2}, largest));
  EXPECT_FAILURE(unsupported, "stride", ceil_mode_extent({.taps = 2, .stride = largest}, 5));
  EXPECT_EQ(ceil_mode_extent({.taps = 2, .stride = 1 << 24}, 5), 1);
}

TEST(Window, SamePaddingCountsDilation) {
  for (const int64_t input : {22, 27}) {
    const WindowAxis axis = with_same_padding({.taps = 3, .dilation = 2}, input, true);
    EXPECT_EQ(axis, (WindowAxis{.taps = 3, .dilation = 2, .pad_before = 2, .pad_after = 2}));
    EXPECT_EQ(output_extent(axis, input), input);
  }
}

TEST(Window, SamePaddingPutsTheOddPadWhereAsked) {
  const WindowAxis axis{.taps = 3, .stride = 2};
  EXPECT_EQ(with_same_padding(axis, 6, true), (WindowAxis{3, 2, 1, 0, 1}));
  EXPECT_EQ(with_same_padding(axis, 6, false), (WindowAxis{3, 2, 1, 1, 0}));
  EXPECT_FALSE(with_same_padding({.stride = 4}, 7, true).is_padded());
}

TEST(Window, CeilModeDropsAWindowThatStartsInTheEndPadding) {
  EXPECT_EQ(ceil_mode_extent({.taps = 2, .stride = 2, .pad_before = 1, .pad_after = 1}, 5), 3);
  EXPECT_EQ(ceil_mode_extent({.stride = 2}, 2), 1);
  EXPECT_EQ(ceil_mode_extent({.stride = 2, .pad_after = 1}, 2), 1);
}

TEST(Window, CeilModeKeepsAPartialWindow) {
  const WindowAxis axis =
      with_ceil_mode({.taps = 7, .stride = 3, .pad_before = 3, .pad_after = 3}, 9);
  EXPECT_EQ(output_extent(axis, 9), 4);
  // An average that counts padding counts the declared pads, but not what ceil_mode added.
  EXPECT_EQ(taps_within(axis, 0, -3, 12), 7);
  EXPECT_EQ(taps_within(axis, 3, -3, 12), 6);
  EXPECT_EQ(ceil_mode_extent({.taps = 3, .stride = 2}, 2), 1);
}

TEST(Window, CountsTapsAsALoopWould) {
  const WindowAxis axis{.taps = 4, .stride = 2, .dilation = 3, .pad_before = 5};
  for (int64_t begin = -8; begin < 12; ++begin) {
    for (int64_t end = -8; end < 12; ++end) {
      int64_t count = 0;
      for (const int64_t position : {-3, 0, 3, 6}) {
        count += position >= begin && position < end ? 1 : 0;
      }
      ASSERT_EQ(taps_within(axis, 1, begin, end), count) << begin << " to " << end;
    }
  }
}

} // namespace
} // namespace sennit::graph
