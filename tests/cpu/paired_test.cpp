// Paired products with the tiles of AVX-512, on any machine: LLVM splits and spills their vectors.
#include "backend/cpu/backend.hpp"
#include "evaluate/evaluate.hpp"
#include "support/cases.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace sennit::test {
namespace {

pipeline::Compiler& pairing_compiler(int threads = 2, bool winograd = false) {
  static std::map<std::pair<int, bool>, std::unique_ptr<pipeline::Compiler>> compilers;
  auto& compiler = compilers[{threads, winograd}];
  if (!compiler) {
    cpu::Settings settings{cpu::find_target("host"), threads, winograd};
    settings.target.lanes = 16;
    settings.target.registers = 32;
    settings.paired_products = true;
    compiler =
        new_compiler({.threads = threads}, std::make_unique<cpu::Backend>(settings, nullptr));
  }
  return *compiler;
}

bool is_paired(const Explanation& explanation) {
  return std::ranges::any_of(explanation.steps,
                             [](const StepReport& step) { return step.kind.ends_with("paired"); });
}

Tensor gaussian(const Shape& shape, uint32_t seed) {
  Tensor tensor(f32, shape);
  std::mt19937 engine(seed);
  std::normal_distribution<float> normal;
  std::ranges::generate(tensor.values<float>(), [&] { return normal(engine); });
  return tensor;
}

/// x [rows, depth] times w [depth, outputs].
struct Product {
  static constexpr int64_t rows = 103;
  static constexpr int64_t depth = 301;
  static constexpr int64_t outputs = 380;

  Tensor inputs = gaussian({rows, depth}, 1);
  Tensor weights = gaussian({depth, outputs}, 2);

  float& x(int64_t row, int64_t k) const { return inputs.values<float>()[row * depth + k]; }
  float& w(int64_t k, int64_t output) const {
    return weights.values<float>()[k * outputs + output];
  }

  Outcome multiply(int threads = 2) const {
    Net net;
    const NodeId left = net.floats({rows, depth});
    const Graph graph = net.finish({net.matrix_product(left, net.constant(weights.clone()))});
    return run(pairing_compiler(threads), graph, {inputs});
  }

  /// Each error is at most `bound` of the sum of |x| |w|, and what is not finite is the same.
  void expect_within(double bound, int64_t only_output = -1) const {
    const Outcome outcome = multiply();
    EXPECT_TRUE(is_paired(outcome.explanation));
    for (int64_t i = 0; i < rows * outputs; ++i) {
      if (only_output >= 0 && i % outputs != only_output) {
        continue;
      }
      double sum = 0;
      double magnitude = 0;
      for (int64_t k = 0; k < depth; ++k) {
        const double term = double{x(i / outputs, k)} * w(k, i % outputs);
        sum += term;
        magnitude += std::abs(term);
      }
      const double actual = outcome.outputs[0].values<float>()[i];
      const bool is_right = std::isfinite(sum)
                                ? std::abs(actual - sum) <= bound * magnitude
                                : actual == sum || (std::isnan(actual) && std::isnan(sum));
      ASSERT_TRUE(is_right) << actual << " for " << sum << " in row " << i / outputs << ", output "
                            << i % outputs;
    }
  }
};

constexpr double usual_error = 1e-6;

TEST(Paired, RowsChannelsAndOutputsMayHaveAnySize) {
  const Product product;
  const auto size = [](int64_t i, int most) {
    return std::exp2(static_cast<float>(i * 7 % (2 * most) - most));
  };
  for (int64_t k = 0; k < Product::depth; ++k) {
    for (int64_t row = 0; row < Product::rows; ++row) {
      product.x(row, k) = std::abs(product.x(row, k)) * size(row, 60) * size(k, 8);
    }
    for (int64_t output = 0; output < Product::outputs; ++output) {
      product.w(k, output) *= size(output, 30) / size(k, 8);
    }
  }
  product.expect_within(usual_error);
}

TEST(Paired, AnOutlierReachesOnlyWhatReadsIt) {
  const Product product;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  int64_t row = 0;
  for (const float outlier : {30.0F, 3e3F, -1e9F, 1e30F, infinity, -infinity, std::nanf("")}) {
    product.x(row, 5) = product.x(row + 1, 4) = product.x(row + 1, 5) = outlier;
    row += 11;
  }
  for (int64_t output = 40; output < Product::outputs; output += 3) {
    product.w(4, output) = product.w(5, output) = 0;
  }
  product.expect_within(10 * usual_error);
}

TEST(Paired, SparseRowsAndOutputsKeepTheirDigits) {
  const Product product;
  for (int64_t k = 0; k < Product::depth; ++k) {
    for (int64_t row = 0; row < 40; ++row) {
      product.x(row, k) *= k % 100 < row ? 1.0F : 0.0F;
    }
    product.w(k, 70) = 0;
    product.w(k, 200) *= k == 250 ? 1.0F : 0.0F;
    product.w(k, 300) *= k % 100 > 30 ? 1.0F : 1e-7F;
  }
  product.expect_within(10 * usual_error);
}

TEST(Paired, WholeNumbersComeOutExact) {
  const Product product;
  for (int64_t k = 0; k < Product::depth; ++k) {
    product.w(k, 123) = static_cast<float>(k % 2 == 0 ? 101 + k : -77);
    for (int64_t row = 0; row < Product::rows; ++row) {
      product.x(row, k) = std::round(product.x(row, k) * 200);
    }
  }
  product.expect_within(0, 123);
  for (float& weight : product.weights.values<float>()) {
    weight = std::round(weight * 9);
  }
  EXPECT_FALSE(is_paired(product.multiply().explanation));
}

TEST(Paired, ARowsBitsDependOnNoOtherRowAndNoThreadCount) {
  const Product product;
  const Tensor before = product.multiply(1).outputs[0];
  product.x(0, 0) = 1e9F;
  const Tensor after = product.multiply(2).outputs[0];
  EXPECT_TRUE(std::ranges::equal(before.values<float>().subspan(Product::outputs),
                                 after.values<float>().subspan(Product::outputs)));
}

TEST(Paired, RandomLayersAgreeWithTheEvaluator) {
  for_each_seed(25, [](Random& random) {
    Surroundings net(random);
    const int64_t taps = random.pick({1, 1, 2, 3});
    const graph::WindowAxis axis{taps, random.between(1, 2), 1, taps / 2, taps / 2};
    const int64_t channels = taps == 1 ? random.pick({250, 256, 1101}) : random.pick({64, 67, 130});
    const Shape shape{random.pick({256, 380}), channels, taps, taps};
    const NodeId image = net.floats({1, 10 * axis.stride, 11 * axis.stride, channels});
    const NodeId x = taps == 1
                         ? net.transpose(random.one_in(2) ? image : net.leaky(image), {0, 3, 1, 2})
                         : net.operand({1, channels, 10 * axis.stride, 11 * axis.stride});
    const NodeId weights = net.weights(shape, channels * taps * taps);
    const Graph graph = net.deliver(net.convolution(x, weights, {axis, axis}));
    EXPECT_TRUE(is_paired(expect_right(graph, 2 * sum_tolerance(channels * taps * taps),
                                       pairing_compiler(static_cast<int>(random.between(1, 2))))));
  });
}

TEST(Paired, WinogradsProductsKeepZerosAndOutliersInTheirWindows) {
  constexpr int64_t channels = 384;
  Net net;
  const NodeId x = net.transpose(net.floats({1, 2, 700, channels}), {0, 3, 1, 2});
  const NodeId weights = net.weights({channels, channels, 1, 3}, channels * 3);
  const Graph graph = net.finish({net.convolution(x, weights, {{}, {3, 1, 1, 1, 1}})});
  const Tensors inputs = inputs_for(graph);
  const std::span values = inputs[0].values<float>();
  std::ranges::fill(values.subspan(100 * channels, 50 * channels), 0);
  values[300 * channels] = std::nanf("");

  const Outcome outcome = run(pairing_compiler(2, true), graph, inputs);
  EXPECT_TRUE(std::ranges::any_of(outcome.explanation.steps, [](const StepReport& step) {
    return step.kind.find("winograd") != std::string::npos && step.kind.ends_with("paired");
  }));
  EXPECT_TRUE(agree(outcome.outputs, graph::evaluate(graph, inputs), 1e-4));
  EXPECT_GE(std::ranges::count(outcome.outputs[0].values<float>(), 0.0F), 48 * channels);
}

/// With the identity for values, its results are the softmax of the scores.
struct Attention {
  static constexpr int64_t depth = 256;

  int64_t rows = 389;
  int64_t length = 230;
  Tensor queries = gaussian({rows, depth}, 3);
  Tensor keys = gaussian({length, depth}, 4);

  float& q(int64_t row, int64_t k) const { return queries.values<float>()[row * depth + k]; }
  float& key(int64_t index, int64_t k) const { return keys.values<float>()[index * depth + k]; }

  /// Keys from `visible` on are masked.
  void expect_within(double tolerance, int64_t visible = 1 << 16) const {
    Tensor identity(f32, {length, length});
    Tensor mask(boolean, {length});
    for (int64_t i = 0; i < length * length; ++i) {
      identity.values<float>()[i] = i % (length + 1) == 0 ? 1 : 0;
      Scalar::from_integer(boolean, i % length < visible ? 1 : 0).store(mask.data(), i % length);
    }
    Net net;
    const NodeId left = net.floats({rows, depth});
    const NodeId products =
        net.matrix_product(left, net.transpose(net.floats({length, depth}), {1, 0}));
    const NodeId scores =
        net.map("masked", {products, net.constant(mask)},
                [](const kernel::Exprs& x) { return select(x[1], x[0] * (1.0 / 16), -HUGE_VAL); });
    const Graph graph =
        net.finish({net.matrix_product(net.softmax(scores, 1), net.floats({length, length}))});
    const Tensors inputs{queries, keys, identity};
    const Outcome outcome = run(pairing_compiler(), graph, inputs);
    EXPECT_TRUE(is_paired(outcome.explanation));
    EXPECT_TRUE(agree(outcome.outputs, graph::evaluate(graph, inputs), tolerance));
  }
};

TEST(Paired, AttentionTakesChannelsOfAnySize) {
  for (const int64_t length : {240, 281}) {
    const Attention attention{.rows = length + 152, .length = length};
    for (int64_t k = 0; k < Attention::depth; ++k) {
      const float size = std::exp2(static_cast<float>(k * 7 % 24 - 12));
      for (int64_t row = 0; row < attention.rows; ++row) {
        attention.q(row, k) *= size;
      }
      for (int64_t index = 0; index < length; ++index) {
        attention.key(index, k) /= size;
      }
    }
    attention.expect_within(usual_error);
  }
}

TEST(Paired, AnOutlierReachesOnlyTheScoresThatReadIt) {
  const Attention attention;
  attention.q(3, 5) = -1e9F;
  attention.q(40, 6) = std::nanf("");
  for (int64_t k = 0; k < Attention::depth; ++k) {
    attention.q(70, k) = attention.key(100, k) = 0;
  }
  for (int64_t index = 0; index < attention.length; ++index) {
    attention.key(index, 5) = 0;
  }
  for (int64_t row = 0; row < attention.rows; ++row) {
    attention.q(row, 9) = 0;
  }
  attention.key(150, 9) = 1e9F;
  attention.key(220, 0) = std::nanf("");
  attention.key(221, 1) = std::numeric_limits<float>::infinity();
  attention.expect_within(usual_error, 220);
}

} // namespace
} // namespace sennit::test
