#include "backend/cpu/generate/tile.hpp"

namespace sennit::cpu {
namespace {

int64_t unrolled_steps(const Target& target, const Tile& tile, const TileRun& run) {
  if (tile.arithmetic.grain() > 1) {
    return tile.arithmetic.grain();
  }
  const std::optional<Scalar> length = run.length.builder->constant_of(run.length);
  if (length && length->to_integer() <= longest_unrolled_run) {
    return length->to_integer();
  }
  // A small tile would spend too much of the processor's width on counting. But LLVM loads the
  // second step's first weights with the first step's, and needs a register for them.
  const int sums = tile.rows * tile.vectors;
  const int operands = tile.vectors + (tile.arithmetic.input == ElementType::i16 ? 2 : 1);
  return sums <= 16 && sums + operands < target.registers && run.is_even ? 2 : 1;
}

/// A tall tile that takes several steps at once has no cycles to spare, and prefetches less often.
bool prefetches_at(const Tile& tile, int64_t unrolled_step) {
  return tile.arithmetic.grain() == 1 || tile.rows < 4 ||
         unrolled_step * tile.vectors % (2 * paired_steps) < tile.vectors;
}

Exprs load_weights(Writer& w, const Tile& tile, const TileRun& run, Expr first, int64_t ahead) {
  const Expr step = first + ahead;
  const Expr index =
      run.weight_index + (run.weight_stride ? step * run.weight_stride : step * tile.width());
  Exprs weights;
  for (int v = 0; v < tile.vectors; ++v) {
    weights.push_back(w.load(run.weights, index + v * tile.lanes, tile.lanes));
  }
  if (run.prefetch && prefetches_at(tile, ahead)) {
    w.prefetch(run.weights, run.prefetch->after(step).index, 2);
  }
  return weights;
}

Expr load_input(Writer& w, const Tile& tile, const TileRun& run, int row, Expr step) {
  return splat(w.load(run.inputs, run.rows[row] + step * run.input_stride), tile.lanes);
}

void add_step(Writer& w, const Tile& tile, const TileRun& run, Expr first, int64_t ahead,
              Exprs& sums) {
  const Exprs weights = load_weights(w, tile, run, first, ahead);
  for (int r = 0; r < tile.rows; ++r) {
    const Expr input = load_input(w, tile, run, r, first + ahead);
    for (int v = 0; v < tile.vectors; ++v) {
      Expr& sum = sums[r * tile.vectors + v];
      const Arithmetic& arithmetic = tile.arithmetic;
      sum = arithmetic.is_f32() ? multiply_add(input, weights[v], sum)
                                : dot(sum, bit_cast(input, arithmetic.input),
                                      bit_cast(weights[v], arithmetic.weight));
    }
  }
}

void add_two_steps(Writer& w, const Tile& tile, const TileRun& run, Expr first, Exprs& sums) {
  const Exprs w0 = load_weights(w, tile, run, first, 0);
  const Exprs w1 = load_weights(w, tile, run, first, 1);
  for (int r = 0; r < tile.rows; ++r) {
    const Expr x0 = load_input(w, tile, run, r, first);
    const Expr x1 = load_input(w, tile, run, r, first + 1);
    for (int v = 0; v < tile.vectors; ++v) {
      Expr& sum = sums[r * tile.vectors + v];
      if (tile.arithmetic.has_narrow_sums) {
        sum = add_narrow_sums(sum, {x0, x1}, {w0[v], w1[v]}, run.narrow_terms);
      } else {
        const Expr left = x0 + w1[v];
        sum = multiply_add(left, x1 + w0[v], sum);
      }
    }
  }
}

} // namespace

ElementType word_type(const Tile& tile) {
  return tile.arithmetic.is_f32() ? ElementType::f32 : ElementType::u32;
}

ElementType sum_type(const Tile& tile) {
  return is_float(tile.arithmetic.input) ? ElementType::f32 : ElementType::i32;
}

Expr add_narrow_sums(Expr sums, const TwoSteps& inputs, const TwoSteps& weights, int terms) {
  using enum ElementType;
  const auto pairs = [&](int step, Expr words) {
    return saturating_dot(bit_cast(words, u8), bit_cast(weights.at(step), i8));
  };
  const auto add = [&](Expr narrow, int factor) {
    sums = dot(sums, narrow, sums.builder->as(narrow.type(), factor));
  };
  const auto add_four = [&](const auto& part_of_word, int factor) {
    const Expr first = pairs(0, part_of_word(inputs[0]));
    add(first + pairs(1, part_of_word(inputs[1])), factor);
  };
  if (terms == 4) {
    add_four(std::identity{}, 1);
  } else if (terms == 2) {
    add(pairs(0, inputs[0]), 1);
    add(pairs(1, inputs[1]), 1);
  } else {
    // Four nibbles never add up to too much.
    add_four([](Expr word) { return word & 0x0f0f0f0f; }, 1);
    add_four([](Expr word) { return word >> 4 & 0x0f0f0f0f; }, 16);
  }
  return sums;
}

Exprs zero_sums(Writer& writer, const Tile& tile) {
  return Exprs(static_cast<size_t>(tile.rows) * tile.vectors,
               writer.as({sum_type(tile), tile.lanes}, 0));
}

Exprs accumulate(Writer& writer, const Tile& tile, const TileRun& run, const Exprs& sums) {
  const int64_t unrolled = unrolled_steps(writer.target(), tile, run);
  const auto add_steps = [&](Operand begin, Operand end, const Exprs& initial) {
    return run.summation.loop(begin, end, unrolled, run.most_steps, initial,
                              [&](Expr first, Exprs carried) {
                                const bool takes_two = tile.arithmetic.grain() > 1;
                                if (takes_two) {
                                  add_two_steps(writer, tile, run, first, carried);
                                }
                                for (int64_t i = takes_two ? 2 : 0; i < unrolled; ++i) {
                                  add_step(writer, tile, run, first, i, carried);
                                }
                                return carried;
                              });
  };
  if (!run.input_lookahead || run.summation.is_long()) {
    return add_steps(0, run.length, sums);
  }
  return writer.loop(0, run.length, words_per_line, sums, [&](Expr first, const Exprs& carried) {
    for (const Expr row : run.rows) {
      writer.prefetch(run.inputs, row + first + run.input_lookahead, 2);
    }
    return add_steps(first, minimum(first + words_per_line, run.length), carried);
  });
}

Exprs load_sums(Writer& writer, const Tile& tile, Expr buffer, Expr index, int64_t row_stride) {
  Exprs sums;
  for (int r = 0; r < tile.rows; ++r) {
    for (int v = 0; v < tile.vectors; ++v) {
      sums.push_back(writer.load(buffer, index + r * row_stride + v * tile.lanes, tile.lanes));
    }
  }
  return sums;
}

void store_sums(Writer& writer, const Tile& tile, Expr buffer, Expr index, Operand row_stride,
                const Exprs& sums) {
  for (int r = 0; r < tile.rows; ++r) {
    for (int v = 0; v < tile.vectors; ++v) {
      writer.store(buffer, index + writer.index(row_stride) * r + v * tile.lanes,
                   sums[r * tile.vectors + v]);
    }
  }
}

int epilogue_lanes(const Tile& tile, Size outputs) {
  const bool fills_lines =
      outputs.is_always_multiple_of(words_per_line) && tile.width() % words_per_line == 0;
  return fills_lines ? int{words_per_line} : tile.lanes;
}

Expr prefetch_pace(const Tile& tile, Expr tiles) {
  const int64_t slowest = words_per_line / (tile.arithmetic.is_paired ? 16 : 4);
  const Expr even = unsigned_divide(tiles + (tile.width() - 1), tiles);
  return minimum(maximum(even, slowest), words_per_line);
}

WeightPrefetch next_chunk_share(const Tile& tile, Expr chunk_index, Expr steps, Expr ordinal,
                                Expr pace) {
  // Spare tiles prefetch what they are about to load anyway, which costs no traffic.
  const Expr before = ordinal * pace;
  return {select(before < tile.width(), chunk_index + steps * (before + tile.width()), chunk_index),
          pace};
}

} // namespace sennit::cpu
