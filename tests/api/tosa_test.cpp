// What Arm's conformance suite leaves out of the TOSA lowering: fusion, sums at the limits of their
// types, indices out of range, and what is refused or forgiven.
#include "api/tosa_program.hpp"
#include "base/failure.hpp"
#include "evaluate/evaluate.hpp"
#include "support/random.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::test {
namespace {

using Id = TosaProgram::Id;
using import::tosa::Container;

enum Rounding { none, once, inexact, twice };
enum Accumulator { int32 = 1, fp32 = 3, int48 = 4 };

int64_t at(const Tensor& tensor, int64_t index) {
  return Scalar::load(tensor.element(), tensor.data(), index).to_integer();
}

Tensor filled(ElementType element, const Shape& shape, double value) {
  return tensor_of(element, shape, std::vector(element_count(shape), value));
}

int64_t scaled(int64_t value, int64_t multiplier, int64_t shift, bool rounds_twice) {
  const int64_t first = rounds_twice && shift > 31 ? (value < 0 ? -1 : 1) << 30 : 0;
  return (value * multiplier + first + (int64_t{1} << (shift - 1))) >> shift;
}

/// With a stride and a dilation of 1.
Id convolve(TosaProgram& p, const std::string& op, Id input, Id weights, ElementType element,
            double pad = 0, double zero_point = 0) {
  const ElementType sum = element == i8 ? i32 : element == i16 ? i64 : f32;
  const Accumulator accumulator = sum == i32 ? int32 : sum == i64 ? int48 : fp32;
  return p.operation(op, sum,
                     {p.list({pad, pad, pad, pad}), p.list({1, 1}), p.list({1, 1}),
                      p.number(accumulator), p.number(0), input, weights, p.number(3, sum),
                      p.number(zero_point, element), p.number(0, sum == f32 ? f32 : i8)});
}

TEST(Tosa, RescaleIsExactAtTheEndsOfItsRangeAndAtTies) {
  for_each_seed(5, [](Random& random) {
    constexpr int64_t channels = 19;
    constexpr int64_t rows = 64;
    const int64_t least_shift = random.pick({2, 30, 32, 33, 40});
    const int64_t least_multiplier = random.pick({0, 1 << 30});
    const int64_t greatest_shift = random.pick({42, 62});
    const ElementType element = random.pick<ElementType>({i8, i8, i16, i32});
    const int64_t zero_point = element == i8 ? random.pick({-128, 5, 127}) : 0;
    const Rounding rounding = random.pick<Rounding>({once, twice});
    std::vector<double> multipliers;
    std::vector<double> shifts;
    for (int64_t i = 0; i < channels; ++i) {
      multipliers.push_back(
          random.pick({1 << 30, 0x7fffffff, random.between(least_multiplier, 0x7fffffff)}));
      shifts.push_back(i == 0 ? least_shift : random.between(least_shift, greatest_shift));
    }
    std::vector<double> values;
    std::vector<double> expected;
    for (int64_t i = 0; i < rows * channels; ++i) {
      const auto shift = static_cast<int64_t>(shifts[i % channels]);
      const int64_t limit = int64_t{1} << std::min<int64_t>(shift - 1, 31);
      const int64_t tie = random.between(-3, 3) << std::max<int64_t>(shift - 31, 0);
      const int64_t value =
          std::clamp(random.pick({-limit, limit, tie, tie - 1, random.between(-limit, limit)}),
                     -limit, limit - 1);
      values.push_back(value);
      // `tensor_of` saturates.
      expected.push_back(scaled(value, multipliers[i % channels], shift, rounding == twice) +
                         zero_point);
    }
    TosaProgram p;
    const Id result = p.rescale(p.input({i32, {rows, channels}}), multipliers, shifts, rounding,
                                element, zero_point);
    EXPECT_TRUE(agree(p.run(result, {tensor_of(i32, {rows, channels}, values)}).outputs,
                      {tensor_of(element, {rows, channels}, expected)}));
  });
}

TEST(Tosa, AQuantizedLayerIsOneKernel) {
  const TensorType maps{i8, {1, 9, 9, 16}};
  for (const auto& [op, filters] :
       {std::pair{"CONV2D", Shape{16, 3, 3, 16}}, {"DEPTHWISE_CONV2D", {3, 3, 16, 1}}}) {
    TosaProgram p;
    Id x = convolve(p, op, p.input(maps), p.constant(varied({i8, filters}, 1)), i8, 1, -5);
    std::vector<double> shifts(16, 40);
    shifts[3] = 39;
    x = p.rescale(x, std::vector<double>(16, 1518500250), shifts, twice, i8, 7);
    x = p.operation("CLAMP", i8, {p.number(-100, i8), p.number(90, i8), p.number(1), x});
    x = p.operation("TABLE", i8, {x, p.constant(varied({i8, {256}}, 2))});
    EXPECT_EQ(expect_right(p.lower(x), 0).steps.size(), 1) << op;
  }
}

TEST(Tosa, NoTransposeStaysBetweenOperators) {
  TosaProgram p;
  const Id weights = p.constant(varied({f32, {8, 3, 3, 8}}, 1, 0.1));
  const Id first = convolve(p, "CONV2D", p.input({f32, {1, 9, 9, 8}}), weights, f32, 1);
  const Id gated =
      p.operation("MUL", f32, {first, p.operation("SIGMOID", f32, {first}), p.number(0, i8)});
  const Id half = p.operation("SLICE", f32, {gated, p.list({0, 0, 0, 4}), p.list({1, 9, 9, 4})});
  const Id padded =
      p.operation("PAD", f32, {gated, p.list({0, 0, 1, 1, 1, 1, 0, 0}), p.number(0, f32)});
  const Id joined =
      p.operation("CONCAT", f32, {p.number(3), half, convolve(p, "CONV2D", padded, weights, f32)});
  const Graph graph =
      p.lower(convolve(p, "CONV2D", joined, p.constant(varied({f32, {8, 1, 1, 12}}, 2, 0.1)), f32));
  EXPECT_EQ(std::ranges::count_if(graph.nodes, &graph::Node::is<graph::Transpose>), 2);
  const Explanation explanation = expect_right(graph);
  EXPECT_EQ(explanation.steps.size(), 3);
  EXPECT_TRUE(explanation.copies.empty());
}

TEST(Tosa, OperatorsGiveTheSameAfterATranspose) {
  using Step = std::function<Id(TosaProgram&, Id)>;
  const auto along = [](const std::string& op, ElementType result) -> Step {
    return [=](TosaProgram& p, Id x) {
      return p.operation(op, result, {p.number(1), p.number(1), x});
    };
  };
  const auto with_lists = [](const std::string& op,
                             const std::vector<std::vector<double>>& lists) -> Step {
    return [=](TosaProgram& p, Id x) {
      std::vector<Id> operands{x};
      std::ranges::transform(lists, std::back_inserter(operands),
                             [&](auto& l) { return p.list(l); });
      return p.operation(op, i16, operands);
    };
  };
  const std::vector<Step> steps{
      along("ARGMAX", i32),
      along("REDUCE_MIN", i16),
      with_lists("SLICE", {{1, 0, 2}, {1, 2, 2}}),
      with_lists("TILE", {{3, 1, 2}}),
      [](TosaProgram& p, Id x) { return p.operation("REVERSE", i16, {p.number(0), x}); },
      [](TosaProgram& p, Id x) { return p.operation("CAST", f32, {x}); },
      [](TosaProgram& p, Id x) { return p.rescale(x, {9, 8, 7, 6}, {20, 21, 22, 17}, once, i8); },
      [](TosaProgram& p, Id x) {
        return p.operation("PAD", i16, {x, p.list({1, 0, 0, 2, 3, 1}), p.number(7, i16)});
      },
      [](TosaProgram& p, Id x) {
        const Id other = p.constant(varied({i16, {2, 3, 1}}, 2));
        return p.operation("CONCAT", i16, {p.number(2), other, x});
      },
      [](TosaProgram& p, Id x) {
        return p.operation("BITWISE_XOR", i16, {p.constant(varied({i16, {2, 1, 4}}, 3)), x});
      },
      [](TosaProgram& p, Id x) {
        return p.operation("TABLE", i32, {x, p.constant(varied({i16, {513}}, 4))});
      },
  };
  const Tensor stored = varied({i16, {4, 2, 3}}, 1);
  for (const Step& step : steps) {
    TosaProgram after;
    const Id turned =
        after.operation("TRANSPOSE", i16, {after.list({1, 2, 0}), after.input(stored.type())});
    const Tensors plain = graph::evaluate(after.lower(turned), {stored});
    TosaProgram alone;
    const Graph expected = alone.lower(step(alone, alone.input(plain[0].type())));
    EXPECT_TRUE(agree(graph::evaluate(after.lower(step(after, turned)), {stored}),
                      graph::evaluate(expected, plain)))
        << alone.program().operations[0].op;
  }
}

TEST(Tosa, SumsOfTheLargestProductsAreExact) {
  // On both sides of each limit at which the lowering changes its way.
  for (const int64_t terms : {64, 65, 256, 259, 32768, 70001}) {
    for (const bool has_constant_weights : {true, false}) {
      const auto check = [&](const Tensor& a, const Tensor& b, int64_t expected, auto operate) {
        TosaProgram p;
        const Id left = p.input(a.type());
        const Id result =
            operate(p, left, has_constant_weights ? p.constant(b) : p.input(b.type()));
        const Tensors inputs = has_constant_weights ? Tensors{a} : Tensors{a, b};
        EXPECT_EQ(at(p.run(result, inputs).outputs[0], 0), expected)
            << terms << " terms of " << to_string(a.type())
            << ", constant: " << has_constant_weights;
      };
      check(filled(i16, {1, 1, 1, terms}, 32767), filled(i8, {1, 1, 1, terms}, -127),
            terms * 32767 * -127 + 3,
            [](TosaProgram& p, Id a, Id b) { return convolve(p, "CONV2D", a, b, i16); });
      check(filled(i16, {1, 1, terms}, -1), filled(i16, {1, terms, 1}, 32767), terms * -32767,
            [](TosaProgram& p, Id a, Id b) {
              return p.operation("MATMUL", i64, {a, b, p.number(0, i16), p.number(0, i16)});
            });
    }
  }
}

TEST(Tosa, WinogradDoesNotOverflowWhereAPlainSumWouldNot) {
  // The 144 products of an output stay below the greatest float, even if their signs agree.
  const auto extremes = [](const Shape& shape, uint32_t seed, double greatest) {
    const Tensor tensor = varied({f32, shape}, seed);
    for (float& value : tensor.values<float>()) {
      value = static_cast<float>(value < 0 ? -greatest : greatest);
    }
    return tensor;
  };
  const Tensor maps = extremes({1, 60, 60, 16}, 1, 7e36);
  TosaProgram p;
  const Id weights = p.constant(extremes({32, 3, 3, 16}, 2, 0.3));
  const Outcome outcome = p.run(convolve(p, "CONV2D", p.input(maps.type()), weights, f32), {maps});
  EXPECT_NE(outcome.explanation.steps[0].kind.find("winograd"), std::string::npos);
  EXPECT_TRUE(std::ranges::all_of(outcome.outputs[0].values<float>(),
                                  [](float value) { return std::isfinite(value); }));
}

TEST(Tosa, IndicesOutOfRangeStayInBounds) {
  const Tensor values = tensor_of(i16, {2, 2, 1}, {1, 2, 3, 4});
  const Tensor indices = tensor_of(i32, {2, 2}, {2147483647, 0, -1, 2});
  TosaProgram p;
  const Id rows = p.input(values.type());
  const Id picks = p.input(indices.type());
  const Id gathered = p.operation("GATHER", i16, {rows, picks});
  const Id scattered =
      p.operation("SCATTER", i16, {rows, picks, p.constant(filled(i16, {2, 2, 1}, 9))});
  EXPECT_TRUE(
      agree(p.run(gathered, {values, indices}).outputs, {tensor_of(i16, {2, 2, 1}, {2, 1, 3, 4})}));
  EXPECT_TRUE(agree(p.run(scattered, {values, indices}).outputs,
                    {tensor_of(i16, {2, 2, 1}, {9, 2, 3, 4})}));
}

TEST(Tosa, OtherExtensionsAreRefusedByName) {
  TosaProgram inexactly;
  const Id result = inexactly.rescale(inexactly.input({i32, {4}}), {1}, {2}, inexact, i8);
  EXPECT_FAILURE(unsupported, "(RESCALE): 'rounding_mode' asks for EXT-INEXACTROUND",
                 inexactly.lower(result));

  TosaProgram p;
  const Id negated =
      p.operation("NEGATE", i8, {p.input({i8, {4}}), p.input({i8, {1}}), p.number(0, i8)});
  EXPECT_FAILURE(unsupported, "'input1_zp' is not a constant, and EXT-DYNAMIC", p.lower(negated));
  p.operation("WHILE_LOOP", i8, {});
  p.operation("CUSTOM", i8, {});
  EXPECT_EQ(describe(p.program()).unsupported_operators,
            (std::vector<std::string>{"CUSTOM", "WHILE_LOOP"}));
}

TEST(Tosa, OnlySpirvMayLeaveOutTheRoundingMode) {
  const Tensor values = tensor_of(i16, {3}, {-6, 2, 5});
  TosaProgram lenient(Container::spirv);
  const Id result = lenient.rescale(lenient.input(values.type()), {1 << 30}, {32}, none, i8);
  EXPECT_TRUE(agree(lenient.run(result, {values}).outputs, {tensor_of(i8, {3}, {-1, 1, 1})}));
  EXPECT_EQ(list_notices(lenient.program()),
            std::vector<std::string>{"node 'step' (RESCALE): TOSA has no rounding mode 0, so it is "
                                     "taken as single rounding"});

  TosaProgram strict;
  const Id refused = strict.rescale(strict.input(values.type()), {1 << 30}, {32}, none, i8);
  EXPECT_FAILURE(invalid, "'rounding_mode' is 0", strict.lower(refused));
}

TEST(Tosa, OnlySpirvMayShiftByLessThanTwo) {
  const Tensor values = tensor_of(i16, {3}, {-7, 2, 5});
  const auto scale = [&](Container container, double multiplier, double shift) {
    TosaProgram p(container);
    return p.run(p.rescale(p.input(values.type()), {multiplier}, {shift}, once, i8), {values})
        .outputs;
  };
  EXPECT_TRUE(agree(scale(Container::spirv, 3, 0), {tensor_of(i8, {3}, {-21, 6, 15})}));
  EXPECT_TRUE(agree(scale(Container::spirv, 3, 1), {tensor_of(i8, {3}, {-10, 3, 8})}));
  EXPECT_FAILURE(invalid, "'shift' holds 1", scale(Container::spirv, 1 << 30, 1));
  EXPECT_FAILURE(invalid, "'shift' holds 1", scale(Container::flatbuffer, 3, 1));
}

TEST(Tosa, TypesThatNoRowHasAreInvalid) {
  const auto add = [](ElementType a, ElementType b, ElementType result) {
    TosaProgram p;
    p.lower(p.operation("ADD", result, {p.input({a, {2}}), p.input({b, {2}})}));
  };
  EXPECT_FAILURE(invalid, "(ADD): 'input1' holds i8, expected bf16 or f16 or f32 or i32",
                 add(i8, i8, i8));
  EXPECT_FAILURE(invalid, "'input2' holds f16, expected f32", add(f32, f16, f32));
  EXPECT_FAILURE(invalid, "'output' holds i48, expected i32", add(i32, i32, i64));
}

} // namespace
} // namespace sennit::test
