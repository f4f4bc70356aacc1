// Finds stores whose index is affine in the ids, and sweeps them over the grid.
#include "import/shader/coverage.hpp"

#include <algorithm>

namespace sennit::import::shader {
namespace {

using kernel::Op;

/// The factors of x, y and z, and a constant, all modulo 2^32. That is enough: an index that is in
/// bounds of a buffer below `largest_buffer` is known from its low bits.
using Affine = std::array<uint32_t, 4>;
constexpr int64_t largest_buffer = int64_t{1} << 31;

/// `budget` keeps the search short.
std::optional<Affine> find_affine(Expr value, const Exprs& global_id, int& budget) {
  kernel::Builder& builder = *value.builder;
  const ElementType type = value.type().element;
  if (--budget < 0 || !is_integer(type) || size_of(type) < sizeof(uint32_t)) {
    return std::nullopt;
  }
  Affine form{};
  if (const std::optional<Scalar> known = builder.constant_of(value)) {
    form.back() = known->bits;
    return form;
  }
  for (size_t axis = 0; axis < global_id.size(); ++axis) {
    if (value.value == global_id[axis].value) {
      form.at(axis) = 1;
      return form;
    }
  }
  const Op op = builder.op_of(value).value_or(Op::phi);
  const auto of = [&](size_t position) {
    return find_affine(builder.operand_of(value, op, position), global_id, budget);
  };
  if (op == Op::convert) {
    return of(0);
  }
  const bool scales = op == Op::multiply && builder.constant_of(builder.operand_of(value, op, 1));
  if (op != Op::add && !scales) {
    return std::nullopt;
  }
  const std::optional<Affine> a = of(0);
  const std::optional<Affine> b = of(1);
  if (!a || !b) {
    return std::nullopt;
  }
  std::ranges::transform(*a, *b, form.begin(),
                         [&](uint32_t x, uint32_t y) { return scales ? x * b->back() : x + y; });
  return form;
}

/// Begins and ends, in rising order.
using Runs = std::vector<std::pair<int64_t, int64_t>>;

/// Makes each run longer by `more`, and joins those that then touch.
Runs extend(const Runs& runs, int64_t more) {
  Runs joined;
  for (const auto& [begin, end] : runs) {
    if (joined.empty() || joined.back().second < begin) {
      joined.emplace_back(begin, end);
    }
    joined.back().second = std::max(joined.back().second, end + more);
  }
  return joined;
}

/// A run that is as long as a stride is drawn out along that axis without gaps.
Runs sweep(Runs runs, const std::array<int64_t, 3>& strides, const Box& box) {
  std::array<size_t, 3> axes{0, 1, 2};
  std::ranges::sort(axes, {}, [&](size_t axis) { return strides.at(axis); });
  runs = extend(runs, 0);
  for (const size_t axis : axes) {
    const int64_t stride = strides.at(axis);
    if (std::ranges::all_of(runs, [&](auto run) { return run.second - run.first >= stride; })) {
      const long double length = stride * box.at(axis).high;
      runs = extend(runs, static_cast<int64_t>(std::min<long double>(length, largest_buffer)));
    }
  }
  return runs;
}

} // namespace

std::optional<Stripe> find_stripe(size_t resource, Expr index, int64_t size,
                                  const Exprs& global_id) {
  int budget = 64;
  const std::optional<Affine> form = find_affine(index, global_id, budget);
  if (!form) {
    return std::nullopt;
  }
  const auto [x, y, z, offset] = *form;
  return Stripe{resource, {x * size, y * size, z * size}, offset * size, size};
}

bool covers(const Stripes& stripes, const Box& box, size_t resource, int64_t bytes) {
  if (bytes > largest_buffer ||
      std::ranges::any_of(box, [](const Range& ids) { return ids.low != 0; })) {
    return false;
  }
  std::map<std::array<int64_t, 3>, Runs> by_strides;
  for (const Stripe& stripe : stripes) {
    if (stripe.resource == resource) {
      by_strides[stripe.strides].emplace_back(stripe.offset, stripe.offset + stripe.size);
    }
  }
  return std::ranges::any_of(by_strides, [&](const auto& entry) {
    const auto [begin, end] = sweep(entry.second, entry.first, box).front();
    return begin == 0 && end >= bytes;
  });
}

} // namespace sennit::import::shader
