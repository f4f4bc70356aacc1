// <sennit/optical_flow.hpp>. The layer's tests have its accuracy, hints and formats.
#include "base/element.hpp"
#include "base/failure.hpp"

#include <sennit/optical_flow.hpp>

#include <cmath>

namespace sennit::test {
namespace {

/// Smooth waves, moved to the right.
Tensor waves(int64_t rows, int64_t columns, int64_t channels, double shift) {
  const Tensor picture(ElementType::u8, {rows, columns, channels});
  for (int64_t i = 0; i < picture.size(); ++i) {
    const double x = static_cast<double>(i / channels % columns) - shift;
    const int64_t row = i / channels / columns;
    const auto y = static_cast<double>(row);
    picture.values<uint8_t>()[i] =
        std::lround(128 + 60 * std::sin(x / 7 + y / 23) + 60 * std::sin(y / 5 - x / 17));
  }
  return picture;
}

TEST(OpticalFlow, FindsAShiftAndAgreesWithTheEvaluator) {
  const CompiledModel model = compile(optical_flow({.gives_cost = true}));
  const std::vector pictures{waves(61, 70, 3, 0), waves(61, 70, 3, 2.5)};
  const Tensor flow = model.run(pictures)[0];
  ASSERT_EQ(flow.shape(), (Shape{16, 18, 2}));
  const int64_t middle = 2 * (8 * int64_t{18} + 9);
  EXPECT_NEAR(Scalar::load(ElementType::f16, flow.data(), middle).to_double(), 2.5, 0.1);
  EXPECT_NEAR(Scalar::load(ElementType::f16, flow.data(), middle + 1).to_double(), 0, 0.1);
  EXPECT_FALSE(model.check(pictures, 0.02).first_difference);
}

TEST(OpticalFlow, OnePixelHasNotMoved) {
  const Tensor flow =
      compile(optical_flow({.grid = 8})).run({waves(1, 1, 1, 0), waves(1, 1, 1, 9)})[0];
  EXPECT_EQ(Scalar::load(ElementType::f16, flow.data(), 0).to_double(), 0);
}

TEST(OpticalFlow, NamesWhatIsWrong) {
  EXPECT_FAILURE(invalid, "the grid is 3", optical_flow({.grid = 3}));
  const CompiledModel model = compile(optical_flow({}));
  EXPECT_FAILURE(invalid, "1, 3 or 4 channels", model.prepare({{8, 8, 2}, {8, 8, 2}}));
  EXPECT_FAILURE(invalid, "input 'reference': expected the shape",
                 model.prepare({{8, 8, 1}, {8, 9, 1}}));
}

} // namespace
} // namespace sennit::test
