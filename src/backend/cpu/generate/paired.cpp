#include "backend/cpu/generate/paired.hpp"

namespace sennit::cpu {
namespace {

using enum ElementType;

/// Beyond these, squares may have been flushed to zero, or the products of pairs may overflow.
constexpr double least_energy = 0x1p-100;
constexpr double most_energy = 0x1p100;

Expr swap_neighbours(Expr vector) {
  std::vector<int64_t> lanes;
  for (int lane = 0; lane < vector.type().lanes; ++lane) {
    lanes.push_back(lane ^ 1);
  }
  return shuffle(vector, vector, lanes);
}

} // namespace

Expr root_exponent(Expr square) {
  return ((bit_cast(square, u32) >> 23 & 0xff) + 128) >> 1;
}

Expr power_of_two(Expr biased_exponent) {
  return bit_cast(biased_exponent << 23, f32);
}

PairedProduct::PairedProduct(Writer& writer, const Tile& tile, const PairedLayout& layout,
                             Expr weights, Size most_rows)
    : w_(writer), tile_(tile), layout_(layout), weights_(weights),
      headers_(writer.argument(layout.headers())),
      step_scales_(writer.argument(layout.step_scales())), steps_(writer.argument(layout.steps)),
      inverse_steps_(1.0 / convert(steps_, f32)), corrections_(writer.scratch(f32, most_rows)),
      scales_(writer.scratch(f32, most_rows)), spreads_(writer.scratch(f32, most_rows)) {}

void PairedProduct::balance_row(Expr row, Expr runs, const std::function<Run(Expr run)>& source,
                                Expr words, Expr index) const {
  const int count = w_.lanes();
  const Expr zeros = w_.as({f32, count}, 0);
  // A sum that takes turns with another does not wait for itself.
  const Exprs norms =
      w_.loop(0, runs, 1, {zeros, zeros, zeros, zeros}, [&](Expr run, const Exprs& sums) {
        const Run from = source(run);
        const auto add = [&](Expr i, const Lanes& lanes, const Exprs& so_far) {
          const Expr step = run * from.length + i;
          const Expr x = w_.load(from.words, from.index + i, count, lanes.mask) *
                         w_.load(weights_, step_scales_ + step, count);
          w_.store(words, index + step, x);
          return Exprs{so_far[2], so_far[3], so_far[0] + absolute(x),
                       multiply_add(x, x, so_far[1])};
        };
        return fold_lanes(w_, {w_.index(0), from.length}, count, from.is_ragged, sums, add);
      });
  if (layout_.terms % count != 0 || layout_.terms != layout_.steps) {
    w_.loop(w_.argument(layout_.terms), steps_ + count, count,
            [&](Expr step) { w_.store(words, index + step, zeros); });
  }

  const Expr magnitude = reduce_lanes(norms[0] + norms[2], std::plus{});
  const Expr energy = reduce_lanes(norms[1] + norms[3], std::plus{});
  const Expr exponent = root_exponent(energy * inverse_steps_);
  const Expr factor = splat(inverse_power_of_two(exponent), count);
  const Exprs products =
      w_.loop(0, steps_, count, {zeros, zeros}, [&](Expr step, const Exprs& sums) {
        const Expr x = w_.load(words, index + step, count) * factor;
        w_.store(words, index + step, x);
        return Exprs{sums[1], multiply_add(x, swap_neighbours(x), sums[0])};
      });
  const Expr starts_pair = equal(w_.lane_index({i32, count}) & (paired_steps - 1), 0);
  w_.store(corrections_, row,
           reduce_lanes(select(starts_pair, products[0] + products[1], 0), std::plus{}));
  const Expr scale = power_of_two(exponent);
  // Without a guard, a row of zeros must still give zeros.
  w_.store(scales_, row, layout_.is_guarded ? scale : select(equal(energy, 0), 0, scale));
  if (layout_.is_guarded) {
    w_.store(spreads_, row,
             select((energy > least_energy) & (energy < most_energy),
                    magnitude / square_root(energy), -1));
  }
}

Expr PairedProduct::load_header(Expr matrix, int64_t field, int vector) const {
  return w_.load(weights_,
                 headers_ + matrix * layout_.header_words() + (field + vector * tile_.lanes),
                 tile_.lanes);
}

Exprs PairedProduct::first_sums(Expr matrix, Expr first_row) const {
  Exprs of_outputs;
  for (int v = 0; v < tile_.vectors; ++v) {
    of_outputs.push_back(load_header(matrix, PairedLayout::corrections(), v));
  }
  Exprs sums;
  for (int r = 0; r < tile_.rows; ++r) {
    const Expr of_row = w_.load(corrections_, first_row + r);
    for (const Expr of_output : of_outputs) {
      sums.push_back(of_output - of_row);
    }
  }
  return sums;
}

Exprs PairedProduct::finish_sums(Expr matrix, Expr first_row, Exprs sums) const {
  Exprs of_outputs;
  for (int v = 0; v < tile_.vectors; ++v) {
    of_outputs.push_back(load_header(matrix, layout_.output_scales(), v));
  }
  auto sum = sums.begin();
  for (int r = 0; r < tile_.rows; ++r) {
    const Expr of_row = w_.load(scales_, first_row + r);
    for (const Expr of_output : of_outputs) {
      // Either scale alone could take the sum out of range.
      *sum = *sum * (of_output * of_row);
      ++sum;
    }
  }
  return sums;
}

Expr PairedProduct::is_trusted(Expr matrix, Expr first_row, int lanes) const {
  return w_.load(spreads_, first_row, lanes) >=
         w_.load(weights_, headers_ + matrix * layout_.header_words() + layout_.least_spread());
}

Expr PairedProduct::has_row(bool trusted, Expr matrix, Expr first_row, Expr end) const {
  const Expr rows = is_trusted(matrix, first_row, w_.lanes());
  return any((trusted ? rows : ~rows) &
             first_lanes(minimum(end - first_row, tile_.rows), w_.lanes()));
}

void PairedProduct::redo_untrusted(Expr matrix, Expr first_row, const TileRun& run, Expr sums,
                                   Expr index, Operand row_stride) const {
  Tile plain = tile_;
  plain.arithmetic = {};
  const Expr redone = w_.scratch(f32, tile_.rows * tile_.width());
  store_sums(w_, plain, redone, w_.index(0), tile_.width(),
             finish_sums(matrix, first_row, accumulate(w_, plain, run, zero_sums(w_, plain))));
  plain.rows = 1;
  w_.loop(0, tile_.rows, 1, [&](Expr row) {
    w_.if_then(~is_trusted(matrix, first_row + row, 1), [&] {
      store_sums(w_, plain, sums, index + row * row_stride, 0,
                 load_sums(w_, plain, redone, row * tile_.width(), 0));
    });
  });
}

} // namespace sennit::cpu
