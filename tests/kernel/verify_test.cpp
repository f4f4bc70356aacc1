// Each invariant, broken on its own.
#include "base/failure.hpp"
#include "kernel/text.hpp"
#include "kernel/verify.hpp"

#include <algorithm>

namespace sennit::kernel {
namespace {

/// A function with this body, in which semicolons end lines.
Function with_body(std::string body) {
  std::ranges::replace(body, ';', '\n');
  return parse("function \"f\" (%c: bool, %i: i64, %x: f32, %v: f32x4, %p: f32[]) {\n" + body +
               "\n}");
}

void expect_refusals(const std::vector<std::pair<std::string, std::string>>& bodies_and_words) {
  for (const auto& [body, words] : bodies_and_words) {
    EXPECT_FAILURE(internal, words, verify(with_body(body))) << body;
  }
}

TEST(Verify, ChecksBlocksAndEdges) {
  expect_refusals({
      {"", "has no blocks"},
      {"%y: f32 = negate %x", "must end in its only terminator"},
      {"yield; yield", "must end in its only terminator"},
      {"a: yield; b: yield", "exactly the last block must yield"},
      {"a: jump a; b: yield", "must lead forwards"},
      {"a: branch %c, b, b; b: yield", "lead to the same block"},
      {"a: jump c; b: jump c; c: yield", "no edge leads to b1"},
  });
}

TEST(Verify, ChecksPhisAndDominance) {
  const std::string triangle = "a: branch %c, b, c; b: %y: f32 = negate %x; jump c; c: ";
  verify(with_body(triangle + "%z: f32 = phi %y from b, %x from a; yield %z"));
  expect_refusals({
      {triangle + "yield %y", "does not dominate its use in b2"},
      {triangle + "%z: f32 = phi %y from a, %x from b; yield", "does not dominate its use in b0"},
      {triangle + "%z: f32 = phi %y from b; yield", "one operand for each predecessor"},
      {triangle + "%w: f32 = negate %x; %z: f32 = phi %x from a, %y from b; yield", "come first"},
      {triangle + "if_else %c { %z: f32 = negate %y; yield; } else { yield; }; yield",
       "not dominate"},
      {"%y: f32 = negate %y; yield", "used before it is defined"},
      {"loop %i, %i, %i (%n: i64) { yield; }; yield %n", "outside of its region"},
      {"%r: f32 = if_else %c { yield %r; } else { yield %x; }; yield", "before it is defined"},
  });
}

TEST(Verify, ChecksTypes) {
  expect_refusals({
      {"%y: f32 = add %x; yield", "takes at least 2 operands, got 1"},
      {"add %x, %x; yield", "takes 1 results, got 0"},
      {"%y: f32 = add %x, %v; yield", "to be f32, got f32x4"},
      {"%y: f32 = bit_and %x, %x; yield", "not defined on f32"},
      {"%y: bool = less %v, %v; yield", "to be boolx4, got bool"},
      {"%y: f32x4 = select %c, %v, %v; yield", "to be boolx4, got bool"},
      {"%y: u8 = constant 0x100; yield", "more bits than u8"},
      {"%y: i32 = convert %v; yield", "to be i32x4, got i32"},
      {"%y: i32 = bit_cast %i; yield", "cannot turn i64 into i32"},
      {"%y: f32x2 = shuffle %v, %v, 0, 8; yield", "picks lane 8 of 8"},
      {"%y: f32 = extract %v, 4; yield", "picks lane 4 of 4"},
      {"%y: f32x4 = dot %v, %v, %v; yield", "cannot add f32x4 times f32x4"},
      {"%y: i32 = load %p, %i; yield", "to be f32, got i32"},
      {"store %p, %i, %v, %c; yield", "to be boolx4, got bool"},
      {"%y: f32x4 = gather %p, %i; yield", "expected 4 integer indices"},
      {"yield %p", "cannot take f32[] as operand 0"},
      {"a: branch %i, b, c; b: jump c; c: yield", "to be bool, got i64"},
      {"%r: f32 = loop %i, %i, %i, %x (%n: i64, %y: f32) { yield %v; }; yield", "got f32x4"},
      {"loop %i, %i, %i { yield; }; yield", "takes 1 region parameters, got 0"},
      {"%r: f32 = if_else %c { yield %x; } else { yield; }; yield", "1 yielded values, got 0"},
  });
}

TEST(Verify, ChecksWhatTextCannotSay) {
  Function function = with_body("%y: f32 = negate %x; yield");
  Value& result = function.body.blocks[0].instructions[0].results[0];
  result = function.body.parameters[2];
  EXPECT_FAILURE(internal, "%2 is defined twice", verify(function));
  result = {99};
  EXPECT_FAILURE(internal, "%99 has no type", verify(function));
}

} // namespace
} // namespace sennit::kernel
