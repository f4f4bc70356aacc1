// Fusion stores quantized values as bytes, and keeps them in f32 within one function.
#include "kernel/math.hpp"
#include "kernel/text.hpp"
#include "optimize/support.hpp"

namespace sennit::optimize {
namespace {

class Quantized : public PassTest {
protected:
  NodeId quantize(NodeId value, double scale, ElementType element = u8) {
    return b.map("quantize", {value}, [&](const Exprs& x) {
      return convert(round_even(convert(x[0], f32) / scale) + zero_point, element);
    });
  }
  NodeId dequantize(NodeId value) {
    return b.map("dequantize", {value},
                 [](const Exprs& x) { return (convert(x[0], f32) - zero_point) * 0.5; });
  }
  NodeId integer_layer(NodeId value) {
    const NodeId sums =
        b.convolution(value, weights({2, 2, 1, 1}, i8), graph::Window(2), 1, false, zero_point);
    return quantize(sums, 40);
  }
  bool last_map_converts() const {
    const graph::Node& map = result[result.outputs[0]];
    return print(*map.as<graph::Map>()->function).find("convert") != std::string::npos;
  }

  static constexpr int64_t zero_point = 100;
  NodeId bytes = input({1, 2, 4, 4}, u8);
};

TEST_F(Quantized, AnActivationBetweenTwoRoundingsBecomesATable) {
  const NodeId x = dequantize(integer_layer(bytes));
  const NodeId gate = b.map("sigmoid", {x}, [](const Exprs& in) { return kernel::sigmoid(in[0]); });
  EXPECT_EQ(steps({quantize(apply(Op::multiply, x, gate), 0.25, i8)}), "convolution+:i8[1x2x4x4]");
  const std::string epilogue = print(*result[result.outputs[0]].epilogue.function);
  EXPECT_NE(epilogue.find("lookup"), std::string::npos);
  // Only the first rounding's is left, and nothing of the sigmoid's polynomial.
  EXPECT_EQ(epilogue.find("multiply_add"), epilogue.rfind("multiply_add"));
}

TEST_F(Quantized, ATableHoldsEveryByteOfEitherSign) {
  const auto activate = [&](ElementType element) {
    const NodeId x = dequantize(input({4096}, element));
    return quantize(b.map("erf", {x}, [](const Exprs& in) { return kernel::erf(in[0] / 40); }),
                    0.01);
  };
  EXPECT_EQ(steps({activate(u8), activate(i8)}), "map:u8[4096] map:u8[4096]");
  for (const NodeId output : result.outputs) {
    EXPECT_NE(print(*result[output].as<graph::Map>()->function).find("lookup"), std::string::npos);
  }
}

TEST_F(Quantized, BothBranchesOfASumStoreBytes) {
  const NodeId left = integer_layer(bytes);
  const NodeId right = integer_layer(bytes);
  EXPECT_EQ(steps({quantize(apply(Op::add, dequantize(left), dequantize(right)), 1)}),
            "convolution+:u8[1x2x4x4] convolution+:u8[1x2x4x4]");
}

TEST_F(Quantized, ADepthwiseConvolutionDequantizesAsItLoads) {
  const NodeId floats = dequantize(integer_layer(bytes));
  EXPECT_EQ(steps({b.convolution(floats, weights({2, 1, 3, 3}), {{3}, {3}}, 2)}),
            "convolution+:u8[1x2x4x4] +convolution[1x2x2x2]");
}

TEST_F(Quantized, ACostlierMapIsComputedOnce) {
  EXPECT_EQ(steps({b.convolution(relu(dequantize(bytes)), weights({2, 1, 3, 3}), {{3}, {3}}, 2)}),
            "map[1x2x4x4] convolution[1x2x2x2]");
}

TEST_F(Quantized, APrologueReachesThroughAReshape) {
  const NodeId floats = biased(dequantize(integer_layer(bytes)));
  EXPECT_EQ(steps({b.reduce(floats, {2, 3}, graph::Reducer::sum)}),
            "convolution+:u8[1x2x4x4] +reduce[1x2x1]");
}

TEST_F(Quantized, RoundTripsCancelAndStillSaturate) {
  const NodeId roots =
      b.map("root", {input({64})}, [](const Exprs& x) { return square_root(x[0] + 0.8) - 0.7; });
  const NodeId unsigned_trip = dequantize(quantize(roots, 0.002));
  const NodeId signed_trip = dequantize(quantize(roots, 0.002, i8));
  EXPECT_EQ(steps({apply(Op::add, unsigned_trip, signed_trip)}), "map[64]");
  EXPECT_FALSE(last_map_converts());
}

TEST_F(Quantized, ATruncatingRoundTripStays) {
  const NodeId truncated = b.map("truncate", {input({64})},
                                 [](const Exprs& x) { return convert(x[0] * 9 + zero_point, u8); });
  EXPECT_EQ(steps({dequantize(truncated)}), "map[64]");
  EXPECT_TRUE(last_map_converts());
}

TEST_F(Quantized, OnlyTheZeroPointIsPadding) {
  const auto padded_with = [&](int64_t fill) {
    return integer_layer(b.pad(bytes, 2, 1, 1, b.scalar(Scalar::from_integer(u8, fill))));
  };
  steps({padded_with(zero_point), padded_with(0)});
  EXPECT_TRUE(result[result[result.outputs[0]].operands[0]].is<graph::Input>());
  EXPECT_TRUE(result[result[result.outputs[1]].operands[0]].is<graph::Concat>());
}

} // namespace
} // namespace sennit::optimize
