#include "backend/cpu/generate/row.hpp"

#include <functional>
#include <utility>

namespace sennit::cpu {
namespace {

using graph::Reducer;

/// The error of a running sum grows with its terms, to 2% over a flat image of two megapixels.
/// So it is taken in blocks, whose sums are added in f64. Short rows are no exception, since one
/// kernel serves all lengths.
constexpr int64_t block_terms = 128;

} // namespace

Exprs Row::walk(const Range& part, const Exprs& initial,
                const std::function<Exprs(const Cursor&, const Exprs&)>& body) const {
  const auto visit = [&](Expr i, const Lanes& along, const Exprs& carried) {
    return body({joined(at_, {i}), is_along() ? along : across_, i * across_.count}, carried);
  };
  return fold_lanes(w_, part, step(), true, initial, visit);
}

Expr Row::fold_by_lane(const Range& part, Scalar neutral, const Combine& operation,
                       const Load& load) const {
  const Expr identity = w_.constant(neutral, lanes_);
  return walk(part, {identity}, [&](const Cursor& cursor, const Exprs& so_far) {
    const Expr value = load(cursor);
    const bool is_partial = is_along() && cursor.lanes.mask;
    return Exprs{
        operation(so_far[0], is_partial ? select(cursor.lanes.mask, value, identity) : value)};
  })[0];
}

Expr Row::fold(Scalar neutral, const Combine& operation, const Load& load) const {
  const Expr result = fold_by_lane(whole(), neutral, operation, load);
  return is_along() ? reduce_lanes(result, operation) : result;
}

Expr Row::sum_in_blocks(const Load& load) const {
  const int64_t block = block_terms * step();
  const Exprs zero{w_.as({ElementType::f64, lanes_}, 0)};
  const Expr sums = w_.loop(0, length_, block, zero, [&](Expr first, const Exprs& so_far) {
    const Expr part = fold_by_lane({first, minimum(first + block, length_)}, {ElementType::f32, 0},
                                   std::plus{}, load);
    return Exprs{so_far[0] + convert(part, ElementType::f64)};
  })[0];
  return convert(is_along() ? reduce_lanes(sums, std::plus{}) : sums, ElementType::f32);
}

Expr Row::reduce(Reducer reducer, ElementType element, const Load& load) const {
  if (reducer == Reducer::sum && element == ElementType::f32) {
    return sum_in_blocks(load);
  }
  return fold(
      identity_of(reducer, element), [&](Expr a, Expr b) { return combine(reducer, a, b); }, load);
}

void Row::for_each(const std::function<void(const Cursor&)>& body) const {
  walk(whole(), {}, [&](const Cursor& cursor, const Exprs&) {
    body(cursor);
    return Exprs{};
  });
}

Row::Load SavedRow::saving(const Term& term) {
  const auto recall = [this](const Row::Cursor& cursor) {
    return w_.load(saved_, cursor.slot, row_.lanes());
  };
  return [this, term, load = std::exchange(load_, recall)](const Row::Cursor& cursor) {
    const Expr value = term(load(cursor));
    w_.store(saved_, cursor.slot, value);
    return value;
  };
}

Expr SavedRow::sum(const Term& term) {
  return row_.reduce(Reducer::sum, ElementType::f32,
                     [&](const Row::Cursor& cursor) { return term(load_(cursor)); });
}

void SavedRow::store(const Term& term) {
  row_.for_each([&](const Row::Cursor& cursor) { store_(cursor, term(load_(cursor))); });
}

} // namespace sennit::cpu
