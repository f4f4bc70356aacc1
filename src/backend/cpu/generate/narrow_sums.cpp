#include "backend/cpu/generate/narrow_sums.hpp"

namespace sennit::cpu {
namespace {

using enum ElementType;

enum PlaceField : std::uint8_t { input_index, step_number, tile_row, place_fields };

/// Mending a place takes about three times as long as multiplying it. With more places than
/// these, sums of fewer terms are faster.
constexpr int64_t words_per_place_of_four = 32;
constexpr int64_t words_per_place_of_two = 8;

Expr may_overflow(Expr words, Expr terms) {
  const Expr bytes = bit_cast(words, u8);
  const Expr pairs = saturating_dot(bytes, words.builder->as(bytes.type().with_element(i8), 1));
  const Expr next_step = bit_cast(bit_cast(pairs, u64) >> 32, i16);
  return any(pairs + (next_step & select(equal(terms, 4), terms.builder->as({i16}, -1), 0)) > 256);
}

} // namespace

NarrowSums::NarrowSums(Writer& writer, const Tile& tile, Inputs inputs)
    : w_(writer), tile_(tile), inputs_(std::move(inputs)),
      // The limit is looked at between tiles.
      places_(writer.scratch(i64, (inputs_.most_words / words_per_place_of_two +
                                   inputs_.most_words / inputs_.most_pixels * tile.rows + 1) *
                                      int64_t{place_fields})),
      starts_(writer.scratch(i64, inputs_.most_pixels + 1)) {
  const Expr words = inputs_.pixels * inputs_.runs * inputs_.run_length;
  terms_ = w_.repeat({w_.index(4)}, [&](const Exprs& carried) {
    const Expr terms = carried[0];
    const Expr limit =
        select(equal(terms, 4), words / words_per_place_of_four, words / words_per_place_of_two);
    const Expr fails = list_places(terms, limit) > limit;
    return Exprs{fails & equal(terms, 4), select(fails, terms >> 1, terms)};
  })[0];
}

Expr NarrowSums::list_places(Expr terms, Expr limit) const {
  w_.store(starts_, 0, w_.index(0));
  const Expr tiles = unsigned_divide(inputs_.pixels + (tile_.rows - 1), w_.index(tile_.rows));
  return w_.loop(0, tiles, 1, {w_.index(0)}, [&](Expr tile, const Exprs& before) {
    const Expr first = tile * tile_.rows;
    const Expr rows = select(before[0] > limit, 0, minimum(inputs_.pixels - first, tile_.rows));
    const Exprs after = w_.loop(0, rows, 1, before, [&](Expr row, const Exprs& count) {
      return Exprs{list_pixel(first + row, row, terms, count[0])};
    });
    w_.store(starts_, tile + 1, after[0]);
    return after;
  })[0];
}

Expr NarrowSums::list_pixel(Expr pixel, Expr row, Expr terms, Expr count) const {
  const Expr pixel_index = inputs_.pixel_index(pixel);
  const Expr length = inputs_.run_length;
  return w_.loop(0, inputs_.runs, 1, {count}, [&](Expr run, const Exprs& before) {
    const Expr start = pixel_index + inputs_.run_offset(run);
    const auto list_one = [&](Expr i, const Exprs& number) {
      const Expr place = number[0] * int{place_fields};
      w_.store(places_, place + int{input_index}, start + i);
      w_.store(places_, place + int{step_number}, run * length + i);
      w_.store(places_, place + int{tile_row}, row);
      return Exprs{number[0] +
                   convert(may_overflow(w_.load(inputs_.words, start + i, 2), terms), i64)};
    };
    const auto list_vector = [&](Expr i, const Lanes& lanes, const Exprs& so_far) {
      return w_.if_else(
          may_overflow(w_.load(inputs_.words, start + i, lanes.count, lanes.mask), terms),
          [&] { return w_.loop(i, minimum(i + lanes.count, length), 2, so_far, list_one); },
          [&] { return so_far; });
    };
    return fold_lanes(w_, {w_.index(0), length}, w_.lanes(), inputs_.is_ragged, before,
                      list_vector);
  })[0];
}

Exprs NarrowSums::with_terms(const std::function<Exprs(int terms)>& accumulate) const {
  const auto with = [&](int terms) { return [&, terms] { return accumulate(terms); }; };
  return w_.if_else(equal(terms_, 4), with(4),
                    [&] { return w_.if_else(equal(terms_, 2), with(2), with(1)); });
}

void NarrowSums::mend(Expr tile, Expr weights, Expr first_weight, Expr sums, Expr index) const {
  const auto mend_place = [&](Expr number, int terms) {
    const auto field = [&](PlaceField which) {
      return w_.load(places_, number * int{place_fields} + int{which});
    };
    const Expr input = field(input_index);
    const TwoSteps x{splat(w_.load(inputs_.words, input), tile_.lanes),
                     splat(w_.load(inputs_.words, input + 1), tile_.lanes)};
    const Expr weight = first_weight + field(step_number) * tile_.width();
    const Expr row = index + field(tile_row) * tile_.width();
    const Expr zeros = w_.as({i32, tile_.lanes}, 0);
    for (int64_t output = 0; output < tile_.width(); output += tile_.lanes) {
      const TwoSteps w{w_.load(weights, weight + output, tile_.lanes),
                       w_.load(weights, weight + (output + tile_.width()), tile_.lanes)};
      const Expr added = add_narrow_sums(zeros, x, w, terms);
      w_.store(sums, row + output,
               add_narrow_sums(w_.load(sums, row + output, tile_.lanes) - added, x, w, 1));
    }
  };
  const Range places{w_.load(starts_, tile), w_.load(starts_, tile + 1)};
  w_.if_then(places.begin < places.end, [&] {
    for (const int terms : {4, 2}) {
      w_.if_then(equal(terms_, terms),
                 [&] { w_.loop_over(places, [&](Expr number) { mend_place(number, terms); }); });
    }
  });
}

} // namespace sennit::cpu
