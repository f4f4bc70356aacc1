// Quantizing without a division gives the same bytes, also at ties and for special values.
#include "evaluate/fold.hpp"
#include "kernel/text.hpp"
#include "optimize/cheapen_rounding.hpp"
#include "optimize/support.hpp"

#include <limits>

namespace sennit::optimize {
namespace {

using kernel::Expr;
using Quantize = std::function<Expr(Expr)>;

/// Every tie within a byte's reach with its neighbours, and the values at the ends of f32.
Tensor hard_inputs(float scale) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  graph::Numbers numbers{0, -0.0, 1e-38, 3e38, -3e38, infinity, -infinity, std::nan("")};
  for (int below = -258; below < 258; ++below) {
    const auto tie = static_cast<float>((below + 0.5) * scale);
    numbers.insert(numbers.end(),
                   {std::nextafter(tie, -infinity), tie, std::nextafter(tie, infinity)});
  }
  return graph::tensor(f32, {std::ssize(numbers)}, numbers);
}

/// Returns whether a division is left.
bool expect_same_values(float scale, const Quantize& quantize) {
  const Tensor inputs = hard_inputs(scale);
  graph::Builder b{graph::uncached_folder()};
  const NodeId input = b.input(inputs.type());
  const Graph plain =
      b.finish({b.map("quantize", {input}, [&](const Exprs& x) { return quantize(x[0]); })});
  const Graph cheap = cheapen_rounding(plain, graph::uncached_folder()).value_or(plain);
  EXPECT_EQ(graph::numbers_of(evaluate(cheap, {inputs})[0]),
            graph::numbers_of(evaluate(plain, {inputs})[0]))
      << "scale " << scale;
  const kernel::Function& function = *cheap[cheap.outputs[0]].as<graph::Map>()->function;
  return print(function).find("divide") != std::string::npos;
}

TEST(CheapenRounding, KeepsEveryByteAndDropsTheDivision) {
  std::mt19937 random(1);
  std::vector<float> scales{1, 0.25, 3, 0.1F};
  while (scales.size() < 24) {
    scales.push_back(std::exp2(std::uniform_real_distribution<float>(-20, 10)(random)));
  }
  for (const float scale : scales) {
    const auto zero = static_cast<double>(random() % 256);
    const std::vector<Quantize> forms{
        [&](Expr x) { return convert(round_even(x / scale), u8); },
        [&](Expr x) { return convert(round_even(x / scale) + zero, u8); },
        [&](Expr x) { return convert(round_even(x / scale) + (zero - 128), i8); },
        [&](Expr x) {
          const Expr rounded = round_even(x / scale);
          return select(equal(rounded, rounded), minimum(maximum(rounded, -zero), 255 - zero), 7);
        }};
    for (const Quantize& form : forms) {
      EXPECT_FALSE(expect_same_values(scale, form)) << "scale " << scale;
    }
  }
}

TEST(CheapenRounding, LeavesAScaleWhoseReciprocalMissesATie) {
  const float scale = std::nextafter(2.0F, 0.0F);
  EXPECT_TRUE(
      expect_same_values(scale, [&](Expr x) { return convert(round_even(x / scale), u8); }));
}

TEST(CheapenRounding, LeavesWhatItCannotCheck) {
  EXPECT_TRUE(expect_same_values(0.1F, [](Expr x) { return convert(round_even(x / 0.1), i16); }));
  EXPECT_TRUE(expect_same_values(0.1F, [](Expr x) { return convert(round_even(x / -0.1), u8); }));
  EXPECT_TRUE(expect_same_values(0.1F, [](Expr x) { return convert(round_even(x / 1e-30), u8); }));
  EXPECT_TRUE(
      expect_same_values(0.1F, [](Expr x) { return convert(round_even(x / 0.1) + 0.5, u8); }));
}

} // namespace
} // namespace sennit::optimize
