// Loads and stores under a constant mask touch their lanes and no others. LLVM rewrites each such
// mask in its own way, and merges the access with a conversion beside it.
#include "base/text.hpp"
#include "cpu/trial.hpp"

#include <bit>
#include <set>

namespace sennit::test {
namespace {

using kernel::Expr;

/// Tails of each length that differs in kind, single lanes, heads, and holes.
std::set<uint64_t> masks_of(int lanes) {
  const auto first = [](int count) { return (uint64_t{1} << count) - 1; };
  const uint64_t all = first(lanes);
  return {first(1),
          first(2),
          first(3),
          first(lanes / 2),
          first(lanes / 2 + 1),
          first(lanes - 1),
          uint64_t{2},
          all ^ first(lanes - 1),
          all ^ first(lanes / 2),
          all & 0x55555555U};
}

/// Each buffer reaches from the first lane that is on to the last.
void add_accesses(Trial& t, ElementType stored, ElementType computed, int lanes, uint64_t bits) {
  const int first = std::countr_zero(bits);
  const int64_t count = std::bit_width(bits) - first;
  const Expr lane = t.lane_index({u64, lanes});
  const Expr mask = not_equal((t.constant(Scalar{u64, bits}, lanes) >> lane) & 1, 0);
  const std::string name = text(" as ", computed, " under the mask ", bits);
  const Expr source = t.buffer("source", varied({stored, {count}}, 1, 100));
  t.record("load" + name, convert(t.load(source, -first, lanes, mask), computed), t.index(0),
           lanes);
  const Expr value = t.load(t.buffer("value", varied({computed, {lanes}}, 2, 100)), 0, lanes);
  t.store(t.buffer("store" + name, varied({stored, {count}}, 3)), -first, convert(value, stored),
          mask);
}

class MaskedAccesses : public testing::TestWithParam<ElementType> {};

INSTANTIATE_TEST_SUITE_P(Jit, MaskedAccesses, testing::ValuesIn(all_element_types),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST_P(MaskedAccesses, TouchOnlyTheirLanes) {
  const ElementType stored = GetParam();
  for (const int lanes : {4, 8, 16, 32}) {
    for (const GuardSide side : {GuardSide::before, GuardSide::after}) {
      SCOPED_TRACE(text(lanes, " lanes"));
      Trial t(side);
      for (const ElementType computed :
           is_float(stored) ? std::set{stored, f32, f64} : std::set{stored, i16, i32, i64, f32}) {
        for (const uint64_t bits : masks_of(lanes)) {
          add_accesses(t, stored, computed, lanes, bits);
        }
      }
      t.expect_same_as_interpreted();
    }
  }
}

} // namespace
} // namespace sennit::test
