// Holds the math functions to the bounds that math.hpp states.
#include "kernel/interpret.hpp"
#include "kernel/math.hpp"
#include "kernel/support.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

namespace sennit::kernel {
namespace {

using Floats = std::vector<float>;
using Limits = std::numeric_limits<float>;

Floats run(const Function& function, const std::vector<Floats>& operands) {
  std::vector<Tensor> tensors;
  for (const Floats& operand : operands) {
    tensors.push_back(tensor_of(ElementType::f32, operand));
  }
  return elements_of<float>(interpret_elements(function, tensors, tensors[0].shape()));
}

/// The error in ULPs. A denormal result may be flushed, and any special one must be exact.
double error_of(float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (std::isnormal(rounded)) {
    return std::fabs(actual - exact) / std::ldexp(1.0, std::ilogb(exact) - 23);
  }
  if (std::fpclassify(actual) == FP_SUBNORMAL) {
    return std::fabs(actual - exact) / Limits::denorm_min();
  }
  const bool flushed = actual == 0 && std::fabs(rounded) < Limits::min();
  const bool right = std::isnan(exact) ? std::isnan(actual)
                                       : std::signbit(actual) == std::signbit(rounded) &&
                                             (actual == rounded || flushed);
  return right ? 0 : Limits::infinity();
}

/// Both signs of each.
Floats mirrored(Floats values) {
  const size_t count = values.size();
  for (size_t i = 0; i < count; ++i) {
    values.push_back(-values[i]);
  }
  return values;
}

/// Zeros, infinities, NaNs, a sweep over all finite numbers, a denser one where the functions
/// bend, and every float next to where they overflow, underflow, saturate or change their method.
Floats arguments() {
  Floats values{0, Limits::infinity(), Limits::quiet_NaN(), std::bit_cast<float>(0x7fc001ffU)};
  const auto sweep = [&](float low, float high, uint32_t stride) {
    for (auto bits = std::bit_cast<uint32_t>(low); bits <= std::bit_cast<uint32_t>(high);
         bits += stride) {
      values.push_back(std::bit_cast<float>(bits));
    }
  };
  sweep(Limits::denorm_min(), Limits::max(), 20011);
  sweep(0x1p-6F, 0x1p7F, 503);
  for (const float edge : {0.625F, 1.0F, 3.81525F, 87.3365F, 88.3763F, 88.7228F}) {
    sweep(edge * 0.9999F, edge * 1.0001F, 1);
  }
  values.push_back(Limits::max());
  return mirrored(values);
}

Function unary(Expr (*body)(Expr)) {
  Builder b("unary");
  return b.finish({body(b.parameter({ElementType::f32}))});
}

void expect_within(double bound, Expr (*body)(Expr), double (*exact)(double),
                   float limit = Limits::infinity()) {
  Floats x = arguments();
  std::erase_if(x, [&](float each) { return std::isfinite(each) && std::fabs(each) > limit; });
  const Floats y = run(unary(body), {x});
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_LE(error_of(y[i], exact(x[i])), bound) << "at " << x[i] << ", got " << y[i];
  }
}

TEST(Math, LiftedExp) {
  expect_within(
      2, [](Expr x) { return lifted_exp(-absolute(x)); },
      [](double x) { return exp_lift * std::exp(-std::abs(x)); }, 103);
}

TEST(Math, Exp) {
  expect_within(2, exp, [](double x) { return std::exp(x); });
  expect_within(2, flushing_exp, [](double x) { return std::exp(x); });
  for (int eighths = -106 * 8; eighths < -87 * 8; ++eighths) {
    const double x = eighths / 8.0;
    EXPECT_NEAR(run(unary(exp), {{static_cast<float>(x)}})[0], std::exp(x),
                2 * Limits::denorm_min());
  }
}

TEST(Math, Log) {
  expect_within(1, log, [](double x) { return std::log(x); });
}

TEST(Math, Tanh) {
  expect_within(2, tanh, [](double x) { return std::tanh(x); });
}

TEST(Math, Erf) {
  expect_within(4, erf, [](double x) { return std::erf(x); });
}

TEST(Math, Sigmoid) {
  expect_within(4, sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
}

TEST(Math, BaseTwo) {
  expect_within(3, exp2, [](double x) { return std::exp2(x); });
  expect_within(3, log2, [](double x) { return std::log2(x); });
  EXPECT_EQ(run(unary(exp2), {{-126, -1, 0, 10, 127}}), (Floats{0x1p-126, 0.5, 1, 1024, 0x1p127}));
  EXPECT_EQ(run(unary(log2), {{0x1p-126, 0.5, 1, 1024, 0x1p127}}), (Floats{-126, -1, 0, 10, 127}));
}

TEST(Math, Trigonometry) {
  expect_within(2, sin, [](double x) { return std::sin(x); }, 0x1p20F);
  expect_within(2, cos, [](double x) { return std::cos(x); }, 0x1p20F);
  expect_within(4, tan, [](double x) { return std::tan(x); }, 0x1p20F);
}

TEST(Math, SineAndCosineOfHugeAngles) {
  Floats x = arguments();
  std::erase_if(x, [](float each) { return !std::isfinite(each) || std::fabs(each) < 0x1p19F; });
  const Floats sines = run(unary(sin), {x});
  const Floats cosines = run(unary(cos), {x});
  for (size_t i = 0; i < x.size(); ++i) {
    ASSERT_NEAR(sines[i], std::sin(double{x[i]}), 0x1p-21) << "at " << x[i];
    ASSERT_NEAR(cosines[i], std::cos(double{x[i]}), 0x1p-21) << "at " << x[i];
  }
}

TEST(Math, InverseTrigonometry) {
  expect_within(3, asin, [](double x) { return std::asin(x); });
  expect_within(3, acos, [](double x) { return std::acos(x); });
  expect_within(3, atan, [](double x) { return std::atan(x); });
}

TEST(Math, Atan2InEveryQuadrant) {
  Builder b("atan2");
  const Expr first = b.parameter({ElementType::f32});
  const Function function = b.finish({atan2(first, b.parameter({ElementType::f32}))});
  const Floats values = mirrored(
      {0, 1e-10F, 0.3F, 0.9F, 1, 1.7F, 41, 3e20F, Limits::infinity(), Limits::quiet_NaN()});
  for (const float y : values) {
    const Floats angles = run(function, {Floats(values.size(), y), values});
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_LE(error_of(angles[i], std::atan2(double{y}, double{values[i]})), 3)
          << "at " << y << ", " << values[i] << ", got " << angles[i];
    }
  }
}

TEST(Math, Hyperbolic) {
  expect_within(4, sinh, [](double x) { return std::sinh(x); });
  expect_within(4, cosh, [](double x) { return std::cosh(x); });
  expect_within(4, asinh, [](double x) { return std::asinh(x); });
  expect_within(4, acosh, [](double x) { return std::acosh(x); });
  expect_within(4, atanh, [](double x) { return std::atanh(x); });
}

TEST(Math, LimitsAreExact) {
  const Floats far{-Limits::infinity(), -100, 0, 100, Limits::infinity()};
  EXPECT_EQ(run(unary(erf), {far}), (Floats{-1, -1, 0, 1, 1}));
  EXPECT_EQ(run(unary(tanh), {far}), (Floats{-1, -1, 0, 1, 1}));
  EXPECT_EQ(run(unary(sigmoid), {far}), (Floats{0, 0, 0.5, 1, 1}));
  EXPECT_EQ(run(unary(exp), {far}),
            (Floats{0, std::exp(-100.0F), 1, Limits::infinity(), Limits::infinity()}));
  EXPECT_TRUE(std::ranges::none_of(run(unary(erf), {arguments()}), [](float y) { return y > 1; }));
}

TEST(Math, HotFunctionsStayShort) {
  const auto multiplies = [](Expr (*body)(Expr)) {
    const Function function = unary(body);
    return count_of(function.body, Op::multiply) + count_of(function.body, Op::multiply_add);
  };
  EXPECT_LE(multiplies(flushing_exp), 8);
  EXPECT_LE(multiplies(exp), 9);
  EXPECT_LE(multiplies(sigmoid), 9);
  EXPECT_LE(multiplies(erf), 12);
}

Function power() {
  Builder b("pow");
  const Expr base = b.parameter({ElementType::f32});
  return b.finish({pow(base, b.parameter({ElementType::f32}))});
}

void expect_pow_within_bound(const Floats& bases, const Floats& exponents) {
  const Floats y = run(power(), {bases, exponents});
  for (size_t i = 0; i < y.size(); ++i) {
    ASSERT_LE(error_of(y[i], std::pow(double{bases[i]}, double{exponents[i]})), 2)
        << bases[i] << " to the " << exponents[i] << ", got " << y[i];
  }
}

TEST(Math, PowOverTheWholeRangeOfResults) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> unit(-1, 1);
  Floats bases;
  Floats exponents;
  for (const double spread : {1e-4, 0.5, 3.0, 87.0}) {
    for (int i = 0; i < 100000; ++i) {
      bases.push_back(static_cast<float>(std::exp(spread * unit(random))));
      exponents.push_back(static_cast<float>(95 * unit(random) / std::log(double{bases.back()})));
    }
  }
  expect_pow_within_bound(bases, exponents);
}

TEST(Math, PowFollowsTheSpecialCasesOfC) {
  const Floats specials =
      mirrored({0, Limits::min(), 0.3F, 0.5, 1, 1.5, 2, 3, 4, 7, 201, 0x1p24F - 1, 0x1p24F,
                Limits::max(), Limits::infinity(), Limits::quiet_NaN()});
  for (const float base : specials) {
    expect_pow_within_bound(Floats(specials.size(), base), specials);
  }
}

TEST(Math, PowByAConstantTwoIsOneMultiplication) {
  Builder b("square");
  const Expr x = b.parameter({ElementType::f32});
  EXPECT_EQ(b.inline_call(power(), {x, b.constant(f32(2))})[0].value, (x * x).value);
}

} // namespace
} // namespace sennit::kernel
