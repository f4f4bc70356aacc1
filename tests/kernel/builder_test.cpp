// What the builder folds, shares, drops and refuses.
#include "base/failure.hpp"
#include "kernel/interpret.hpp"
#include "kernel/random_function.hpp"
#include "kernel/support.hpp"
#include "kernel/text.hpp"
#include "kernel/verify.hpp"

namespace sennit::kernel {
namespace {

TEST(Builder, MovesConstantsOutOfSums) {
  Builder b("address");
  const Expr x = b.parameter(index_type);
  const Expr y = b.parameter(index_type);
  const Expr address = (x + 2) * 4 + y;
  EXPECT_EQ(address.value, (x * 4 + y + 8).value);
  EXPECT_EQ(b.constant_of(b.operand_of(address, Op::add, 1)), i64(8));
  EXPECT_EQ(b.constant_of((x + 5) - (x - 2)), i64(7));
}

TEST(Builder, FoldsOnlyExactIdentities) {
  Builder b("identities");
  const Expr n = b.parameter(index_type);
  const Expr flag = b.parameter(condition_type);
  const Expr x = b.parameter({ElementType::f32});
  for (const Expr same : {n + 0, 1 * n, n / 1, n & -1, n | 0, n << 0, ~~n, select(flag, n, n)}) {
    EXPECT_EQ(same.value, n.value);
  }
  EXPECT_EQ(b.constant_of(n * 0), i64(0));
  EXPECT_EQ((flag & true).value, flag.value);
  EXPECT_NE((x + 0).value, x.value);
  EXPECT_FALSE(b.constant_of(x * 0));
}

TEST(Builder, FoldsWithDenormalsKept) {
  Builder b("tiny");
  EXPECT_EQ(b.constant_of(b.constant(f32(1e-30)) * 1e-10), f32(1e-40));
}

TEST(Builder, SplatsScalarsThatMeetVectors) {
  Builder b("splat");
  const Expr x = b.parameter({ElementType::f32});
  const Expr sum = x + b.parameter({ElementType::f32, 8}) * 2;
  EXPECT_EQ(sum.type(), (Type{ElementType::f32, 8}));
  EXPECT_EQ(count_of(b.finish({sum}).body, Op::splat), 1);
}

TEST(Builder, SharesOnlyWhatDominates) {
  Builder b("sharing");
  const Expr x = b.parameter({ElementType::f32});
  const Expr outer = x * x;
  Expr in_arm;
  const auto if_true = [&] {
    EXPECT_EQ((x * x).value, outer.value);
    return in_arm = -x;
  };
  const Expr merged = b.branch(x < 0, if_true, [&] { return -x; });
  EXPECT_NE((-x).value, in_arm.value);
  verify(b.finish({merged + -x}));
}

TEST(Builder, MakesNoLoopForOneIterationOrNone) {
  for (const int end : {-3, 0, 4, 5}) {
    Builder b("count");
    const Exprs sum = b.loop(0, end, 4, {b.index(0)},
                             [](Expr, const Exprs& carried) { return Exprs{carried[0] + 1}; });
    const Function function = b.finish(sum);
    EXPECT_EQ(count_of(function.body, Op::loop), end == 5 ? 1 : 0);
    EXPECT_EQ(interpret(function, {})[0], i64((std::max(end, 0) + 3) / 4));
  }
}

TEST(Builder, DropsConstantMasks) {
  Builder b("masks");
  const Expr buffer = b.parameter(Type::buffer(ElementType::f32));
  const Expr off = b.as(condition_type, false);
  b.store(buffer, 0, b.load(buffer, 4, 4, off), ~off);
  b.store(buffer, 8, b.load(buffer, 4, 4), off);
  EXPECT_EQ(print(b.finish()), R"(function "masks" (%0: f32[]) {
  %1: i64 = constant 0
  %2: f32x4 = constant 0
  store %0, %1, %2
  yield
}
)");
}

TEST(Builder, KeepsParametersAndEffectsButNoDeadCode) {
  const auto build = [](bool with_dead_code) {
    Builder b("dead");
    const Expr buffer = b.parameter(Type::buffer(ElementType::i64));
    const Expr count = b.parameter(index_type);
    if (with_dead_code) {
      b.loop(7, count, 1, [&](Expr i) { b.load(buffer, i * 3); });
    }
    b.loop(0, count, 1, [&](Expr i) {
      b.parameter({ElementType::f32});
      b.store(buffer, i, i * 7);
    });
    return b.finish();
  };
  const Function function = build(true);
  EXPECT_EQ(function.body.parameters.size(), 3);
  EXPECT_EQ(count_of(function.body, Op::store), 1);
  EXPECT_EQ(digest(function), digest(build(false)));
}

TEST(Builder, InliningDropsBranchesThatConstantsDecide) {
  Builder inner("choose");
  const Expr x = inner.parameter({ElementType::f32});
  const Expr mode = inner.parameter({ElementType::f32});
  const Function callee =
      inner.finish({inner.branch(mode < 1, [&] { return x * (mode + 2); }, [&] { return -x; })});

  Builder b("caller");
  const Expr y = b.parameter({ElementType::f32});
  EXPECT_EQ(print(b.finish(b.inline_call(callee, {y, b.constant(f32(0.5))}))),
            R"(function "caller" (%0: f32) {
  %1: f32 = constant 2.5
  %2: f32 = multiply %0, %1
  yield %2
}
)");
}

/// Calls `callee` for `count` invocations in a loop, with `shared` as a constant if it is given.
Function caller_of(const Function& callee, int count, std::optional<Scalar> shared) {
  Builder b("caller");
  const Type buffer = Type::buffer(ElementType::i32);
  const Exprs buffers{b.parameter(buffer), b.parameter(buffer), b.parameter(buffer)};
  const Expr parameter = b.parameter({ElementType::i32});
  b.loop(0, count, 1, [&](Expr i) {
    const Exprs arguments{i, buffers[0], buffers[1], b.load(buffers[2], i),
                          shared ? b.constant(*shared) : parameter};
    b.store(buffers[2], i, b.inline_call(callee, arguments)[0]);
  });
  return b.finish();
}

TEST(Builder, InliningAndSimplifyingKeepTheMeaningOfRandomFunctions) {
  constexpr int count = 6;
  for (uint32_t seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const Function callee = RandomFunction::kernel(seed);
    const Tensor table = small_integers(random, RandomFunction::table_size);
    const Tensor slots = small_integers(random, count * RandomFunction::slots_per_invocation);
    const Tensor data = small_integers(random, count);
    const Scalar shared = i32(static_cast<int>(random() % 9) - 4);

    const Tensor expected_slots = slots.clone();
    const Tensor expected = data.clone();
    for (int i = 0; i < count; ++i) {
      interpret(callee, {i64(i), expected_slots, table, i32(data.values<int>()[i]), shared})[0]
          .store(expected.data(), i);
    }
    interpret(caller_of(callee, count, seed % 2 == 0 ? std::optional(shared) : std::nullopt),
              {slots, table, data, shared});
    ASSERT_EQ(elements_of<int>(data), elements_of<int>(expected)) << print(callee);
    ASSERT_EQ(elements_of<int>(slots), elements_of<int>(expected_slots)) << print(callee);
  }
}

TEST(Builder, RefusesWhatDoesNotFit) {
  Builder b("wrong");
  Builder other("other");
  const Expr x = b.parameter({ElementType::f32, 4});
  const Expr half = b.parameter({ElementType::f16});
  EXPECT_FAILURE(internal, "expected f32x4, got f16", x + half);
  EXPECT_FAILURE(internal, "expected f32x8, got f32x4", x + b.parameter({ElementType::f32, 8}));
  EXPECT_FAILURE(internal, "add is not defined on f16", half + half);
  EXPECT_FAILURE(internal, "another function", x + other.parameter({ElementType::f32}));
  EXPECT_FAILURE(internal, "expected a buffer", b.load(x, 0));
  EXPECT_FAILURE(internal, "step must be positive", b.loop(0, 4, 0, [](Expr) {}));
  b.finish();
  EXPECT_FAILURE(internal, "finished already", x * x);
}

} // namespace
} // namespace sennit::kernel
