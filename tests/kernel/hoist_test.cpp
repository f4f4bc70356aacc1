// Moving computations out of loops.
#include "kernel/hoist.hpp"
#include "kernel/interpret.hpp"
#include "kernel/random_function.hpp"
#include "kernel/support.hpp"
#include "kernel/text.hpp"
#include "kernel/verify.hpp"

#include <gtest/gtest.h>

namespace sennit::kernel {
namespace {

const Region& loop_in(const Region& region) {
  return std::ranges::find(region.blocks[0].instructions, Op::loop, &Instruction::op)->regions[0];
}

TEST(Hoist, TakesAddressesOutOfNestedLoopsAndLeavesLoads) {
  Builder b("rows");
  const Expr buffer = b.parameter(Type::buffer(ElementType::i32));
  const Expr row = b.parameter(index_type);
  b.loop(0, row, 1, [&](Expr) {
    b.loop(0, row, 1,
           [&](Expr k) { b.store(buffer, minimum(row, 9) * 384 + k, b.load(buffer, row)); });
  });
  Function function = b.finish();
  hoist_invariants(function);
  const Region& outer = loop_in(function.body);
  EXPECT_EQ(count_of(function.body, Op::multiply), 1);
  EXPECT_EQ(count_of(outer, Op::multiply) + count_of(outer, Op::minimum), 0) << print(function);
  EXPECT_EQ(count_of(loop_in(outer), Op::load), 1);
}

TEST(Hoist, RandomKernelsKeepTheirResults) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const Function original = RandomFunction::kernel(seed);
    Function hoisted = original;
    hoist_invariants(hoisted);
    verify(hoisted);
    const Tensor table = small_integers(random, RandomFunction::table_size);
    const Tensor slots = small_integers(random, RandomFunction::slots_per_invocation);
    const auto outcome = [&](const Function& function) {
      const Tensor own = slots.clone();
      const Scalar result = interpret(function, {i64(0), own, table, i32(seed % 7), i32(2)})[0];
      return std::pair(result.bits, elements_of<int>(own));
    };
    ASSERT_EQ(outcome(hoisted), outcome(original)) << print(original);
  }
}

} // namespace
} // namespace sennit::kernel
