// What compute shaders need: barriers, shared memory, atomics, switches and loops with exits.
#include "base/failure.hpp"
#include "kernel/interpret.hpp"
#include "kernel/support.hpp"
#include "kernel/text.hpp"
#include "kernel/verify.hpp"

namespace sennit::kernel {
namespace {

Function shader(const std::string& body) {
  return parse("function \"shader\" (%group: i32, %gy: i32, %gz: i32, %x: i32, %y: i32, %z: i32, "
               "%out: i32[]) {\n" +
               body + "\n}");
}

std::vector<int> run(const Function& function, int64_t groups, int64_t size) {
  const Tensor out = tensor_of<int>(ElementType::i32, {0, 0, 0});
  interpret_workgroups(function, {groups, 1, 1}, {size, 1, 1}, {out});
  return elements_of<int>(out);
}

TEST(Workgroup, SumsThroughSharedMemoryWithABarrierInALoop) {
  const Function sum = shader(R"(
    %zero: i32 = constant 0
    %one: i32 = constant 1
    %four: i32 = constant 4
    %partial: i32[workgroup] = allocate 8
    %own: i64 = convert %x
    %term: i32 = add %x, %group
    store %partial, %own, %term
    %last: i32 = repeat %four (%half: i32) {
      barrier
      %works: bool = less %x, %half
      %far: i32 = add %x, %half
      %other: i64 = convert %far
      %a: i32 = load %partial, %own, %works
      %b: i32 = load %partial, %other, %works, checked
      %both: i32 = add %a, %b
      store %partial, %own, %both, %works
      %next: i32 = shift_right %half, %one
      %more: bool = less %zero, %next
      yield %more, %next
    }
    %is_first: bool = equal %x, %zero
    %total: i32 = load %partial, %own
    %place: i64 = convert %group
    store %out, %place, %total, %is_first
    yield)");
  EXPECT_EQ(run(sum, 3, 8), (std::vector{28, 36, 44}));
  EXPECT_EQ(print(parse(print(sum))), print(sum));
}

TEST(Workgroup, AtomicsGiveTheOldValue) {
  const Function count = shader(R"(
    %first: i64 = constant 0
    %second: i64 = constant 1
    %third: i64 = constant 2
    %old: i32 = atomic %out, %first, %x, add
    %most: i32 = atomic %out, %second, %old, maximum
    %seen: i32 = compare_exchange %out, %third, %most, %x
    yield)");
  // The sums so far are 0, 0, 1, 3, 6, and their maxima before each step 0, 0, 0, 1, 3.
  EXPECT_EQ(run(count, 1, 5), (std::vector{10, 6, 4}));
}

TEST(Workgroup, RefusesToWaitAtDifferentBarriers) {
  const Function parted = shader(R"(
    entry:
      switch %x, others, 0 to first
    first:
      barrier
      jump done
    others:
      barrier
      jump done
    done:
      yield)");
  EXPECT_FAILURE(invalid, "different barriers", run(parted, 1, 2));
}

TEST(Workgroup, TheVerifierKnowsItsOperations) {
  const auto check = [](const std::string& body) { verify(shader(body + "\nyield")); };
  EXPECT_FAILURE(internal, "case 1 twice", check("a:\nswitch %x, b, 1 to b, 1 to b\nb:"));
  EXPECT_FAILURE(internal, "first block", check("a:\njump b\nb:\n%m: i8[invocation] = allocate 1"));
  EXPECT_FAILURE(internal, "cannot give", check("%m: i8[] = allocate 1"));
  EXPECT_FAILURE(internal, "to be bool", check("repeat {\nyield %x\n}"));
  EXPECT_FAILURE(internal, "immediates",
                 check("%i: i64 = convert %x\n%v: i32 = load %out, %i, checked"));
}

} // namespace
} // namespace sennit::kernel
