#include "backend/cpu/generate/compressed.hpp"

#include "backend/cpu/generate/compressed_packing.hpp"
#include "backend/cpu/generate/tile.hpp"
#include "graph/compressed.hpp"

#include <numeric>

namespace sennit::cpu {
namespace {

using enum ElementType;

/// In words. The processor's own prefetching stops at each page.
constexpr int64_t prefetch_distance = 1024;
/// Input is rounded this many elements at a time, which every block is a multiple of.
constexpr int rounding_lanes = graph::CompressedProduct::least_block;
constexpr int64_t most_unrolled_dots = 8;

} // namespace

CompressedWeights::CompressedWeights(Writer& writer, const Problem& problem, const Tile& tile,
                                     const Compression& compression)
    : w_(writer), tile_(tile), compression_(compression), summation_(problem.summation()),
      most_blocks_(problem.channels() / compression.layout.block),
      blocks_(writer.argument(most_blocks_)),
      packed_(writer.packed(
          [compression, width = tile.width()](const Weights& weights) {
            return pack_compressed(weights, compression, width);
          },
          u32)) {}

Range CompressedWeights::blocks_of(const Range& steps) const {
  const Expr size = w_.index(compression_.layout.block);
  return {unsigned_divide(steps.begin, size), unsigned_divide(steps.end, size)};
}

Exprs CompressedWeights::load_row(Expr panel, Expr block, Operand row) const {
  const Expr first = ((panel * blocks_ + block) * compression_.layout.rows() + row) * tile_.width();
  Exprs words;
  for (int64_t offset = 0; offset < tile_.width(); offset += tile_.lanes) {
    if (offset % words_per_line == 0) {
      w_.prefetch(packed_, first + offset + prefetch_distance, 2);
    }
    words.push_back(w_.load(packed_, first + offset, tile_.lanes));
  }
  return words;
}

Exprs CompressedWeights::load_parameters(Expr panel, Expr block, int64_t which) const {
  Exprs values;
  if (which < compression_.layout.rows() - compression_.layout.code_rows()) {
    for (const Expr word : load_row(panel, block, compression_.layout.code_rows() + which)) {
      values.push_back(bit_cast(word, f32));
    }
  }
  return values;
}

Exprs CompressedWeights::for_each_step(Expr panel, Expr block, const Exprs& initial,
                                       const Step& body) const {
  const Exprs scales = load_parameters(panel, block, 0);
  const Exprs zero_points = load_parameters(panel, block, 1);
  const int64_t per_word = compression_.layout.codes_per_word();
  return w_.loop(0, compression_.layout.code_rows(), 1, initial, [&](Expr row, Exprs carried) {
    const Exprs words = load_row(panel, block, row);
    for (int64_t i = 0; i < per_word; ++i) {
      Exprs weights;
      for (int v = 0; v < tile_.vectors; ++v) {
        weights.push_back(compression_.layout.expand(
            words[v] >> shift_of(compression_.layout.code, i), scales.empty() ? Expr{} : scales[v],
            zero_points.empty() ? Expr{} : zero_points[v]));
      }
      carried = body(block * compression_.layout.block + row * per_word + i, weights, carried);
    }
    return carried;
  });
}

void CompressedWeights::expand(Expr panel, const Range& steps, Expr buffer) const {
  w_.loop_over(blocks_of(steps), [&](Expr block) {
    for_each_step(panel, block, {}, [&](Expr step, const Exprs& weights, Exprs nothing) {
      for (int v = 0; v < tile_.vectors; ++v) {
        w_.store(buffer, (step - steps.begin) * tile_.width() + v * tile_.lanes, weights[v]);
      }
      return nothing;
    });
  });
}

Exprs CompressedWeights::accumulate(Expr panel, const Range& steps, Expr inputs, const Exprs& rows,
                                    const Exprs& sums) const {
  const auto add_step = [&](Expr step, const Exprs& weights, Exprs carried) {
    for (int r = 0; r < tile_.rows; ++r) {
      const Expr input = splat(w_.load(inputs, rows[r] + step), tile_.lanes);
      for (int v = 0; v < tile_.vectors; ++v) {
        Expr& sum = carried[r * tile_.vectors + v];
        sum = multiply_add(input, weights[v], sum);
      }
    }
    return carried;
  };
  const Range blocks = blocks_of(steps);
  return summation_.loop(blocks.begin, blocks.end, 1, most_blocks_, sums,
                         [&](Expr block, const Exprs& so_far) {
                           return for_each_step(panel, block, so_far, add_step);
                         });
}

int64_t CompressedWeights::integer_words() const {
  return compression_.layout.block * static_cast<int64_t>(size_of(compression_.input)) / 4;
}

Expr CompressedWeights::record_index(Expr tile, Expr block, Operand row) const {
  return ((tile * blocks_ + block) * tile_.rows + row) * record_words();
}

void CompressedWeights::round_input(Expr inputs, Expr rows, int64_t most_rows,
                                    const std::function<Expr(Expr)>& index_of) {
  records_ = w_.scratch(u32, most_rows * most_blocks_ * record_words());
  w_.loop(0, rows, 1, [&](Expr row) {
    const Expr tile = unsigned_divide(row, w_.index(tile_.rows));
    const Expr first = index_of(row);
    w_.loop(0, blocks_, 1, [&](Expr block) {
      round_block(inputs, first + block * compression_.layout.block,
                  record_index(tile, block, row - tile * tile_.rows));
    });
  });
}

void CompressedWeights::round_block(Expr inputs, Expr index, Expr record) const {
  Exprs values;
  Expr largest;
  for (int64_t i = 0; i < compression_.layout.block; i += rounding_lanes) {
    values.push_back(w_.load(inputs, index + i, rounding_lanes));
    const Expr magnitudes = graph::magnitude_bits(values.back());
    largest = largest ? maximum(largest, magnitudes) : magnitudes;
  }
  const Expr step =
      graph::step_for(reduce_lanes(largest, [](Expr a, Expr b) { return maximum(a, b); }));

  // A shift and a mask take every `fields`-th code of a word, so the inputs are put in that order.
  const auto per_word = static_cast<int64_t>(4 / size_of(compression_.input));
  const int64_t group = compression_.layout.codes_per_word();
  const int64_t fields = group / per_word;
  std::vector<int64_t> order;
  for (int64_t lane = 0; lane < rounding_lanes; ++lane) {
    order.push_back(lane / group * group + lane % per_word * fields + lane % group / per_word);
  }
  const Expr integers = w_.reinterpret(records_, compression_.input);
  Expr total;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const Expr counts = graph::count_steps(values[i], step);
    total = total ? total + counts : counts;
    const Expr narrow = convert(counts, compression_.input);
    w_.store(integers, record * per_word + i * rounding_lanes, shuffle(narrow, narrow, order));
  }
  total = reduce_lanes(total, [](Expr a, Expr b) { return a + b; });
  const Expr correction = compression_.layout.has_zero_points
                              ? convert(-total, f32)
                              : total * -compression_.layout.zero_point;
  w_.store(records_, record + integer_words(), bit_cast(step, u32));
  w_.store(records_, record + integer_words() + 1, bit_cast(correction, u32));
}

Exprs CompressedWeights::add_dots(const Exprs& words, Expr first_input, Exprs dots) const {
  const ElementType element = compression_.input;
  const int64_t bits = bits_of(compression_.layout.code);
  const int64_t mask = ((1 << bits) - 1) * (element == i8 ? int64_t{0x01010101} : 0x00010001);
  const bool is_mixed = element == i8 && w_.target().architecture == Architecture::x86_64;
  for (int64_t field = 0; field * bits < 8 * static_cast<int64_t>(size_of(element)); ++field) {
    Exprs codes;
    for (const Expr word : words) {
      codes.push_back(bit_cast((word >> (field * bits)) & mask, is_mixed ? u8 : element));
    }
    for (int r = 0; r < tile_.rows; ++r) {
      const Expr input = bit_cast(
          splat(w_.load(records_, first_input + r * record_words() + field), tile_.lanes), element);
      for (int v = 0; v < tile_.vectors; ++v) {
        dots[r * tile_.vectors + v] = dot(dots[r * tile_.vectors + v], codes[v], input);
      }
    }
  }
  return dots;
}

Exprs CompressedWeights::accumulate_rounded(Expr panel, const Range& steps, Expr tile,
                                            const Exprs& sums) const {
  // The integers take the registers.
  const Expr floats = w_.scratch(f32, tile_.rows * tile_.width());
  store_sums(w_, tile_, floats, w_.index(0), tile_.width(), sums);
  const int64_t fields = integer_words() / compression_.layout.code_rows();
  const int64_t unrolled = std::gcd(compression_.layout.code_rows(), most_unrolled_dots / fields);
  w_.loop_over(blocks_of(steps), [&](Expr block) {
    const auto trailer = [&](int row, int which, ElementType element) {
      const Expr word = w_.load(records_, record_index(tile, block, row) + integer_words() + which);
      return splat(bit_cast(word, element), tile_.lanes);
    };
    Exprs dots;
    for (int r = 0; r < tile_.rows; ++r) {
      dots.insert(dots.end(), tile_.vectors,
                  compression_.layout.has_zero_points ? w_.as({i32, tile_.lanes}, 0)
                                                      : trailer(r, 1, i32));
    }
    dots =
        w_.loop(0, compression_.layout.code_rows(), unrolled, dots, [&](Expr first, Exprs carried) {
          for (int64_t i = 0; i < unrolled; ++i) {
            carried = add_dots(load_row(panel, block, first + i),
                               record_index(tile, block, 0) + (first + i) * fields, carried);
          }
          return carried;
        });
    const Exprs scales = load_parameters(panel, block, 0);
    const Exprs zero_points = load_parameters(panel, block, 1);
    for (int r = 0; r < tile_.rows; ++r) {
      const Expr step = trailer(r, 0, f32);
      const Expr correction = zero_points.empty() ? Expr{} : trailer(r, 1, f32);
      for (int v = 0; v < tile_.vectors; ++v) {
        Expr sum = convert(dots[r * tile_.vectors + v], f32);
        sum = correction ? multiply_add(zero_points[v], correction, sum) : sum;
        const int64_t index = r * tile_.width() + int64_t{v} * tile_.lanes;
        w_.store(floats, index,
                 multiply_add(sum, scales[v] * step, w_.load(floats, index, tile_.lanes)));
      }
    }
  });
  return load_sums(w_, tile_, floats, w_.index(0), tile_.width());
}

} // namespace sennit::cpu
