#include "backend/cpu/generate/lanes.hpp"

namespace sennit::cpu {
namespace {

/// The shuffles of two vectors that give the first halves of all blocks of `2 * half` lanes, and
/// the second halves.
std::array<std::vector<int64_t>, 2> exchanged_halves(int64_t count, int64_t half) {
  std::vector<int64_t> upper;
  std::vector<int64_t> lower;
  for (int64_t lane = 0; lane < count; ++lane) {
    upper.push_back((lane & half) == 0 ? lane : count + lane - half);
    lower.push_back(upper.back() + half);
  }
  return {upper, lower};
}

} // namespace

Expr first_lanes(Expr active, int count) {
  const Expr bound = convert(minimum(maximum(active, 0), count), ElementType::i32);
  return active.builder->lane_index({ElementType::i32, count}) < bound;
}

Expr both(Expr a, Expr b) {
  if (a && b) {
    return a & b;
  }
  return a ? a : b;
}

Exprs fold_lanes(Writer& writer, const Range& range, int count, bool ragged, const Exprs& initial,
                 const LaneFold& body) {
  ragged = ragged && count > 1;
  const Expr rest = ragged ? range.size() & (count - 1) : writer.index(0);
  const Expr tail = range.end - rest;
  Exprs carried =
      writer.loop(range.begin, tail, count, initial,
                  [&](Expr start, const Exprs& values) { return body(start, {count}, values); });
  if (!ragged) {
    return carried;
  }
  return writer.if_else(
      rest > 0, [&] { return body(tail, {count, first_lanes(rest, count)}, carried); },
      [&] { return carried; });
}

void for_lanes(Writer& writer, const Range& range, int count, bool ragged, const LaneBody& body) {
  fold_lanes(writer, range, count, ragged, {}, [&](Expr start, const Lanes& lanes, const Exprs&) {
    body(start, lanes);
    return Exprs{};
  });
}

void for_lanes(Writer& writer, Size extent, const LaneBody& body) {
  for_lanes(writer, {writer.index(0), writer.fixed(extent)}, writer.lanes(), true, body);
}

Expr load_within(Expr first, Expr extent, Expr fill,
                 const std::function<Expr(const Lanes&)>& load) {
  const int count = fill.type().lanes;
  const auto partly = [&] {
    const Expr mask = ~first_lanes(-first, count) & first_lanes(extent - first, count);
    return Exprs{select(mask, load({count, mask, false}), fill)};
  };
  return first.builder->if_else((first >= 0) & (first + count <= extent),
                                [&] { return Exprs{load({count, {}, false})}; }, partly)[0];
}

Expr reduce_lanes(Expr vector, const std::function<Expr(Expr, Expr)>& combine) {
  for (int count = vector.type().lanes / 2; count > 1; count /= 2) {
    std::vector<int64_t> low;
    std::vector<int64_t> high;
    for (int lane = 0; lane < count; ++lane) {
      low.push_back(lane);
      high.push_back(count + lane);
    }
    vector = combine(shuffle(vector, vector, low), shuffle(vector, vector, high));
  }
  return combine(extract(vector, 0), extract(vector, 1));
}

Expr sum_each(Exprs vectors) {
  // Each round folds two vectors into the alternate blocks of one.
  const auto count = std::ssize(vectors);
  for (int64_t half = count / 2; half > 0; half /= 2) {
    const auto [upper, lower] = exchanged_halves(count, half);
    for (int64_t i = 0; i < half; ++i) {
      vectors[i] = shuffle(vectors[i], vectors[i + half], upper) +
                   shuffle(vectors[i], vectors[i + half], lower);
    }
  }
  return vectors[0];
}

void store_transposed(Writer& writer, Expr buffer, Expr index, Operand row_stride,
                      const std::function<Expr(int)>& column) {
  Exprs rows;
  for (int lane = 0; lane < writer.lanes(); ++lane) {
    rows.push_back(splat(column(lane), writer.lanes()));
  }
  // Each round swaps the off-diagonal halves of blocks, from the largest blocks to the smallest.
  const auto count = std::ssize(rows);
  for (int64_t half = count / 2; half > 0; half /= 2) {
    const auto [upper, lower] = exchanged_halves(count, half);
    for (int64_t row = 0; row < count; ++row) {
      if ((row & half) == 0) {
        const Expr a = rows[row];
        const Expr b = rows[row + half];
        rows[row] = shuffle(a, b, upper);
        rows[row + half] = shuffle(a, b, lower);
      }
    }
  }
  for (int64_t row = 0; row < count; ++row) {
    writer.store(buffer, index + writer.index(row_stride) * row, rows[row]);
  }
}

} // namespace sennit::cpu
