#include "vectorize/memory.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace sennit::vectorize {

using namespace kernel;

namespace {

/// In vectors. Beyond these, single elements are cheaper than shuffles.
constexpr int64_t widest_load = 4;
constexpr int64_t widest_store = 8;

/// Whether the fast path may be taken. A load whose own mask keeps it in bounds may also read for
/// lanes that did not reach it.
Expr is_regular(const Access& access, const LanePattern& pattern, bool is_checked = false) {
  const Expr own = pattern.holds & surely_all(access.mask);
  return is_checked ? own : own & ~any(~access.reached.lanes);
}

/// Two loads, which may overlap, cover any span.
Expr load_window(Expr buffer, const LanePattern& pattern) {
  Builder& builder = *buffer.builder;
  if (pattern.stride() == 1) {
    return builder.load(buffer, pattern.base, static_cast<int>(pattern.offsets.size()));
  }
  const int64_t span = pattern.highest() - pattern.lowest() + 1;
  const auto part = static_cast<int>(std::bit_floor(static_cast<uint64_t>(span)));
  const Expr start = pattern.base + pattern.lowest();
  const Expr low = builder.load(buffer, start, part);
  const Expr high = part == span ? low : builder.load(buffer, start + (span - part), part);
  std::vector<int64_t> picks;
  for (const int64_t offset : pattern.offsets) {
    const int64_t position = offset - pattern.lowest();
    picks.push_back(position < part ? position : position + 2 * part - span);
  }
  return shuffle(low, high, picks);
}

void scatter(const Access& access, Expr value) {
  value.builder->scatter(access.buffer, access.index, value, access.active().lanes);
}

void if_else(Expr condition, const std::function<void()>& if_true,
             const std::function<void()>& if_false) {
  const auto side = [](const std::function<void()>& body) {
    return [&body] {
      body();
      return Exprs{};
    };
  };
  condition.builder->if_else(condition, side(if_true), side(if_false));
}

void store_alone(const Access& access, Expr value, const LanePattern& pattern) {
  Builder& builder = *value.builder;
  const bool is_consecutive = pattern.stride() == 1;
  const auto regular = [&] {
    if (is_consecutive) {
      return builder.store(access.buffer, pattern.base, value);
    }
    for (int lane = 0; lane < value.type().lanes; ++lane) {
      builder.store(access.buffer, pattern.base + pattern.offsets[lane], extract(value, lane));
    }
  };
  const Expr takes_fast_path = is_regular(access, pattern);
  // Few targets can mask elements narrower than a word.
  const bool can_mask = is_consecutive && size_of(value.type().element) >= 4 &&
                        takes_fast_path.value != pattern.holds.value;
  const auto irregular = [&] {
    if_else(
        pattern.holds & can_mask,
        [&] { builder.store(access.buffer, pattern.base, value, access.active().lanes); },
        [&] { scatter(access, value); });
  };
  if_else(takes_fast_path, regular, irregular);
}

/// `a - b` if that seems to be a constant, leaving aside what conversions may do to it.
std::optional<int64_t> guess_distance(Expr a, Expr b) {
  Builder& builder = *a.builder;
  do {
    if (const std::optional<Scalar> known = builder.constant_of(a - b)) {
      return Scalar::from_integer(ElementType::i8, known->to_integer()).to_integer();
    }
    a = builder.operand_of(a, Op::convert, 0);
    b = builder.operand_of(b, Op::convert, 0);
  } while (a && b && a.type() == b.type() && is_integer(a.type().element));
  return std::nullopt;
}

std::optional<LanePattern> pattern_of(const Access& access) {
  return is_vector(access.index) ? find_pattern(access.index) : std::nullopt;
}

} // namespace

Expr interleave(Exprs values) {
  const int64_t count = std::ssize(values);
  const int64_t lanes = values[0].type().lanes;
  values.resize(std::bit_ceil(values.size()), values.back());
  while (values.size() > 2) {
    std::vector<int64_t> both(2 * static_cast<size_t>(values[0].type().lanes));
    std::iota(both.begin(), both.end(), 0);
    for (size_t i = 0; i < values.size() / 2; ++i) {
      values[i] = shuffle(values[2 * i], values[2 * i + 1], both);
    }
    values.resize(values.size() / 2);
  }
  std::vector<int64_t> picks;
  for (int64_t i = 0; i < count * lanes; ++i) {
    picks.push_back(i % count * lanes + i / count);
  }
  return shuffle(values[0], values[1], picks);
}

Expr emit_load(const Access& access, bool is_checked) {
  Builder& builder = *access.buffer.builder;
  if (!is_vector(access.index)) {
    const Expr is_wanted = is_checked ? any(access.mask) : access.active().any();
    const Expr value = builder.load(access.buffer, access.index, 1, is_wanted);
    return is_vector(access.mask) ? select(access.mask, value, 0) : value;
  }
  const int lanes = access.index.type().lanes;
  const auto gather = [&] {
    return builder.gather(access.buffer, access.index, access.active().lanes);
  };
  const std::optional<LanePattern> pattern = pattern_of(access);
  if (!pattern || pattern->highest() - pattern->lowest() >= widest_load * lanes) {
    return gather();
  }
  const auto irregular = [&] {
    // The end of a row is common, and far cheaper to mask than to gather.
    const Expr active = access.active().lanes;
    const bool can_mask =
        pattern->stride() == 1 &&
        (is_constant(pattern->holds, true) ||
         (!is_checked && !is_constant(active, true) && size_of(access.buffer.type().element) >= 4));
    return builder.if_else(
        pattern->holds & can_mask,
        [&] { return Exprs{builder.load(access.buffer, pattern->base, lanes, active)}; },
        [&] { return Exprs{gather()}; });
  };
  return builder.if_else(
      is_regular(access, *pattern, is_checked),
      [&] { return Exprs{load_window(access.buffer, *pattern)}; }, irregular)[0];
}

Expr private_index(Expr index, int lanes) {
  // No private array comes near the end of this type, and gathers are fastest with it.
  const Expr first = convert(index, ElementType::i32) * lanes;
  return first + index.builder->lane_index({ElementType::i32, lanes});
}

// With one index for all, the elements of the lanes that are off exist too, and nobody else uses
// them. So these two need no masked access.

Expr emit_private_load(const Access& access, int lanes) {
  Builder& builder = *access.buffer.builder;
  if (is_vector(access.index)) {
    return builder.gather(access.buffer, private_index(access.index, lanes), access.active().lanes);
  }
  const Expr row = select(access.active().any(), access.index, 0);
  return select(access.mask, builder.load(access.buffer, row * lanes, lanes), 0);
}

void emit_private_store(const Access& access, Expr value, int lanes) {
  Builder& builder = *access.buffer.builder;
  const LaneMask active = access.active();
  if (is_vector(access.index)) {
    return builder.scatter(access.buffer, private_index(access.index, lanes), value, active.lanes);
  }
  const Expr start = select(active.any(), access.index, 0) * lanes;
  const Expr old = builder.load(access.buffer, start, lanes);
  builder.store(access.buffer, start, splat(select(active.lanes, value, old), lanes));
}

void Stores::add(const Access& access, Expr value) {
  const std::optional<LanePattern> pattern = pattern_of(access);
  if (!pattern) {
    flush();
    if (is_vector(access.index) || is_vector(value)) {
      return scatter(access, value);
    }
    return value.builder->store(access.buffer, access.index, value, access.active().any());
  }
  Store store{access, splat(value, access.index.type().lanes), *pattern};
  if (const std::optional<int64_t> distance = place_among_pending(store)) {
    store.distance = *distance;
  } else {
    flush();
  }
  pending_.push_back(store);
  const int64_t stride = pattern->stride().value_or(0);
  if (stride < 2 || stride > widest_store) {
    flush();
  } else if (std::ssize(pending_) == stride) {
    emit_interleaved();
  }
}

std::optional<int64_t> Stores::place_among_pending(const Store& store) const {
  if (pending_.empty() || store.access.buffer.value != pending_[0].access.buffer.value ||
      store.pattern.offsets != pending_[0].pattern.offsets) {
    return std::nullopt;
  }
  const std::optional<int64_t> distance =
      guess_distance(store.pattern.base, pending_[0].pattern.base);
  const auto fits = [&](const Store& other) {
    return *distance != other.distance &&
           std::abs(*distance - other.distance) < store.pattern.stride();
  };
  return distance && std::ranges::all_of(pending_, fits) ? distance : std::nullopt;
}

void Stores::emit_interleaved() {
  const Store& first = *std::ranges::min_element(pending_, {}, &Store::distance);
  Builder& builder = *first.value.builder;
  Expr are_regular = flag(builder, true);
  Exprs values(pending_.size());
  for (const Store& store : pending_) {
    const int64_t place = store.distance - first.distance;
    values[place] = store.value;
    are_regular = are_regular & is_regular(store.access, store.pattern);
    are_regular = are_regular & equal(store.pattern.base - first.pattern.base, place);
  }
  if_else(
      are_regular,
      [&] { builder.store(first.access.buffer, first.pattern.base, interleave(values)); },
      [&] {
        for (const Store& store : pending_) {
          scatter(store.access, store.value);
        }
      });
  pending_.clear();
}

void Stores::flush() {
  for (const Store& store : pending_) {
    store_alone(store.access, store.value, store.pattern);
  }
  pending_.clear();
}

} // namespace sennit::vectorize
