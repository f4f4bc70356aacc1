// The meaning of each operation, as the interpreter gives it.
#include "base/failure.hpp"
#include "kernel/interpret.hpp"
#include "kernel/operations.hpp"
#include "kernel/random_function.hpp"
#include "kernel/support.hpp"
#include "kernel/text.hpp"

#include <cmath>

namespace sennit::kernel {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

struct Case {
  Op op;
  ElementType element;
  std::vector<double> operands;
  double expected;
};

const std::vector<Case> cases{
    {Op::add, ElementType::i8, {127, 1}, -128},
    {Op::subtract, ElementType::u8, {0, 1}, 255},
    {Op::multiply, ElementType::u16, {65535, 65535}, 1},
    {Op::multiply, ElementType::f64, {1e-300, 1e-10}, 1e-310},
    {Op::divide, ElementType::i16, {-7, 2}, -3},
    {Op::divide, ElementType::i16, {7, 0}, 0},
    {Op::divide, ElementType::i32, {-0x1p31, -1}, -0x1p31},
    {Op::divide, ElementType::u8, {7, 255}, 0},
    {Op::divide, ElementType::f64, {1, -0.0}, -infinity},
    {Op::remainder, ElementType::i16, {-7, 2}, -1},
    {Op::remainder, ElementType::u32, {7, 0}, 0},
    {Op::remainder, ElementType::i64, {-0x1p63, -1}, 0},
    {Op::minimum, ElementType::f64, {not_a_number, 1}, 1},
    {Op::minimum, ElementType::u8, {200, 1}, 1},
    {Op::maximum, ElementType::f64, {1, not_a_number}, not_a_number},
    {Op::maximum, ElementType::i8, {-5, 1}, 1},
    {Op::bit_and, ElementType::u8, {12, 10}, 8},
    {Op::bit_or, ElementType::u8, {12, 10}, 14},
    {Op::bit_xor, ElementType::boolean, {1, 1}, 0},
    {Op::shift_left, ElementType::u8, {3, 15}, 128},
    {Op::shift_right, ElementType::i8, {-128, 9}, -64},
    {Op::shift_right, ElementType::u8, {128, 1}, 64},
    {Op::multiply_add, ElementType::f32, {1 + 0x1p-23, 1 - 0x1p-23, -1}, -0x1p-46},
    {Op::negate, ElementType::f64, {0}, -0.0},
    {Op::negate, ElementType::i8, {5}, -5},
    {Op::absolute, ElementType::i8, {-128}, -128},
    {Op::absolute, ElementType::i8, {-3}, 3},
    {Op::absolute, ElementType::u8, {200}, 200},
    {Op::absolute, ElementType::f64, {-0.0}, 0},
    {Op::bit_not, ElementType::boolean, {1}, 0},
    {Op::bit_not, ElementType::i16, {1}, -2},
    {Op::square_root, ElementType::f64, {2.25}, 1.5},
    {Op::floor, ElementType::f64, {-1.5}, -2},
    {Op::ceiling, ElementType::f64, {-0.5}, -0.0},
    {Op::round_even, ElementType::f32, {2.5}, 2},
    {Op::equal, ElementType::f64, {not_a_number, not_a_number}, 0},
    {Op::not_equal, ElementType::f64, {not_a_number, not_a_number}, 1},
    {Op::less, ElementType::u8, {1, 200}, 1},
    {Op::less, ElementType::i8, {1, -56}, 0},
    {Op::less_equal, ElementType::f64, {0, -0.0}, 1},
};

TEST(Interpret, AgreesWithFoldingOnTheEdgesOfEachOperation) {
  for (const auto& [op, element, numbers, expected] : cases) {
    Builder b("case");
    std::vector<Operand> parameters;
    std::vector<Operand> constants;
    std::vector<Argument> arguments;
    for (const double number : numbers) {
      parameters.emplace_back(b.parameter({element}));
      constants.emplace_back(b.as({element}, number));
      arguments.emplace_back(Scalar::from_double(element, number));
    }
    const Expr folded = b.apply(op, constants);
    const Scalar result = Scalar::from_double(folded.type().element, expected);
    SCOPED_TRACE(std::string(describe(op).name) + " on " + std::string(name_of(element)));
    EXPECT_EQ(b.constant_of(folded), result);
    EXPECT_EQ(interpret(b.finish({b.apply(op, parameters)}), arguments)[0], result);
  }
}

TEST(Interpret, ConvertsAsScalarsDo) {
  const std::vector<double> numbers{0,       -0.0,     1,        -1,          2.5,
                                    -129,    255.9,    65520,    0x1p31,      0x1p63,
                                    -0x1p63, 16777217, infinity, not_a_number};
  for (int from = 0; from <= static_cast<int>(ElementType::f64); ++from) {
    for (int to = 0; to <= static_cast<int>(ElementType::f64); ++to) {
      const auto source = static_cast<ElementType>(from);
      const auto target = static_cast<ElementType>(to);
      Builder b("convert");
      const Function function = b.finish({convert(b.parameter({source}), target)});
      for (const double number : numbers) {
        const Scalar value = Scalar::from_double(source, number);
        EXPECT_EQ(interpret(function, {value})[0], value.converted(target))
            << number << " from " << name_of(source) << " to " << name_of(target);
      }
    }
  }
}

TEST(Interpret, MovesLanesAndHonoursMasks) {
  Builder b("lanes");
  const Expr data = b.parameter(Type::buffer(ElementType::i32));
  const Expr lane = b.lane_index({ElementType::i32, 4});
  const Expr tail = b.load(data, 6, 4, lane < 2);
  const Expr even = b.gather(data, lane * 2);
  b.store(data, 0, shuffle(tail, even, {1, 2, 5, 7}) + extract(even, 2));
  b.scatter(data, 7 - lane / 2, lane, lane < 3);
  const Tensor memory = tensor_of<int>(ElementType::i32, {10, 11, 12, 13, 14, 15, 16, 17});
  interpret(b.finish(), {memory});
  EXPECT_EQ(elements_of<int>(memory), (std::vector{31, 14, 26, 30, 14, 15, 2, 1}));
}

Scalar run_dot(Scalar sum, const Tensor& a, const Tensor& b) {
  Builder builder("dot");
  const auto lanes = static_cast<int>(a.size());
  const Expr left = builder.load(builder.parameter(Type::buffer(a.element())), 0, lanes);
  const Expr right = builder.load(builder.parameter(Type::buffer(b.element())), 0, lanes);
  return interpret(builder.finish({extract(dot(builder.constant(sum, 2), left, right), 1)}),
                   {a, b})[0];
}

TEST(Interpret, ComputesDotProducts) {
  const Tensor bytes = tensor_of<int8_t>(ElementType::i8, {9, 9, 9, 9, -1, 2, -3, 4});
  EXPECT_EQ(run_dot(i32(5), bytes, bytes), i32(35));
  EXPECT_EQ(run_dot(i32(5), tensor_of<uint8_t>(ElementType::u8, {9, 9, 9, 9, 255, 1, 0, 2}), bytes),
            i32(-240));
  const Tensor words = tensor_of<int16_t>(ElementType::i16, {9, 9, -32768, -32768});
  EXPECT_EQ(run_dot(i32(1), words, words), i32(0x80000001));
  const Tensor halves =
      tensor_of<uint16_t>(ElementType::bf16, {0, 0, float_to_bf16(1.5), float_to_bf16(-2)});
  EXPECT_EQ(run_dot(f32(1), halves, halves), f32(7.25));
}

TEST(Interpret, LoopsMaySwapWhatTheyCarry) {
  Builder b("fibonacci");
  const Exprs pair =
      b.loop(0, b.parameter(index_type), 1, {b.index(1), b.index(0)},
             [](Expr, const Exprs& last) { return Exprs{last[0] + last[1], last[0]}; });
  EXPECT_EQ(interpret(b.finish(pair), {i64(10)}), (std::vector{i64(89), i64(55)}));
}

TEST(Interpret, RefusesBadAccessesStepsAndArguments) {
  Builder b("walk");
  const Expr data = b.parameter(Type::buffer(ElementType::u8));
  const Expr begin = b.parameter(index_type);
  b.loop(begin, 4, b.parameter(index_type),
         [&](Expr i) { b.store(data, i, b.as({ElementType::u8, 2}, 1)); });
  const Function walk = b.finish();
  const Tensor memory(ElementType::u8, {4});
  const auto run = [&](int first, int step) { interpret(walk, {memory, i64(first), i64(step)}); };
  EXPECT_FAILURE(invalid, "element 4 is out of bounds", run(0, 1));
  EXPECT_FAILURE(invalid, "element -1 is out of bounds", run(-1, 2));
  EXPECT_FAILURE(invalid, "step must be positive", run(0, 0));
  EXPECT_FAILURE(internal, "takes 3 arguments, got 1", interpret(walk, {memory}));
  EXPECT_FAILURE(internal, "takes i64 as argument 1, got u8[]",
                 interpret(walk, {memory, memory, memory}));
}

TEST(InterpretElements, AgreesWithOneInvocationAtATime) {
  // More than two batches, the last of them partly filled.
  constexpr int64_t count = 1100;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const Function function = RandomFunction::element_function(seed);
    const Tensor x = small_integers(random, count);
    const Tensor y = small_integers(random, count);
    const Tensor result = interpret_elements(function, {x, y}, {count});
    for (int64_t i = count - 1; i >= 0; i -= 37) {
      const auto at = [&](const Tensor& tensor) { return i32(tensor.values<int>()[i]); };
      ASSERT_EQ(at(result), interpret(function, {at(x), at(y)})[0]) << print(function);
    }
  }
}

TEST(InterpretElements, RunsLoopsWhoseLengthsDiffer) {
  Builder b("triangle");
  const Function triangle =
      b.finish(b.loop(0, b.parameter(index_type), 1, {b.index(0)},
                      [](Expr i, const Exprs& sum) { return Exprs{sum[0] + i}; }));
  const Tensor counts = tensor_of<int64_t>(ElementType::i64, {5, 0, 3});
  EXPECT_EQ(elements_of<int64_t>(interpret_elements(triangle, {counts}, {3})),
            (std::vector<int64_t>{10, 0, 3}));
  EXPECT_EQ(interpret_elements(triangle, {Tensor(ElementType::i64, {0})}, {0}).size(), 0);
}

} // namespace
} // namespace sennit::kernel
