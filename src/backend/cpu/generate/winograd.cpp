// One task, on few enough patches that everything between input and output stays in cache:
//
//   for each patch: load through the prologue, and transform
//     if the guard finds that too inaccurate: keep the plain inputs instead
//   for each panel of outputs:
//     for each position in a patch, and each tile of patches: multiply in registers
//     for each patch: transform back, or else convolve its plain inputs; apply the epilogue, and
//     store
#include "backend/cpu/generate/winograd.hpp"

#include "backend/cpu/generate/access.hpp"
#include "backend/cpu/generate/linear.hpp"
#include "backend/cpu/generate/packing.hpp"
#include "backend/cpu/generate/paired.hpp"
#include "backend/cpu/generate/tile.hpp"
#include "backend/cpu/generate/winograd_guard.hpp"

namespace sennit::cpu {
namespace {

/// The input transform takes this many channels at a time, which then stay in the first cache.
constexpr int64_t channel_block = 64;
/// With more rows, a tile has no address register for each, and needs them at known distances.
constexpr int most_addressed_rows = 8;

/// Scratch memory as [patch][row][column][channel]. Strides count words.
struct Transformed {
  Expr words;
  Expr column_stride;
  Expr row_stride;
  Expr patch_stride;

  /// Unless `is_fixed`, the strides are arguments, so that layers of any width share the kernel.
  Transformed(Writer& w, const WinogradChoice& choice, Size patches, int64_t column_words,
              bool is_fixed, ElementType word = ElementType::f32) {
    const auto stride = [&](int64_t value) {
      return is_fixed ? w.index(value) : w.argument(value);
    };
    const int64_t patch_words = odd_multiple(column_words * choice.positions(), words_per_line);
    words = w.scratch(word, patches * patch_words);
    column_stride = stride(column_words);
    row_stride = stride(column_words * choice.columns.size());
    patch_stride = stride(patch_words);
  }

  Expr index(Operand slot, Operand row, Operand column, Operand channel) const {
    kernel::Builder& b = *words.builder;
    return b.index(slot) * patch_stride + b.index(row) * row_stride +
           b.index(column) * column_stride + channel;
  }
};

/// Where a patch lies in the output.
struct Place {
  Expr image;
  Expr row;
  Expr column;
};

using PatchLoad = std::function<Expr(Expr row, Expr column, Expr channel, const Lanes& lanes)>;

class WinogradGenerator {
public:
  WinogradGenerator(Writer& writer, const Problem& problem, const WinogradChoice& choice)
      : w_(writer), problem_(problem), choice_(choice), tile_(choice.tile),
        input_(writer, problem.input, {1}), output_(writer, problem.output, {1}),
        block_(std::min<int64_t>(channel_block, round_up(problem.channels(), writer.lanes()))),
        channels_(of_width(problem.channels())), steps_(of_width(channel_words(problem, tile_))),
        halfway_(writer, choice, 1, block_, true),
        inputs_(writer, choice, most_patches(),
                round_up(problem.channels(), writer.lanes()) / tile_.arithmetic.elements_per_word(),
                has_fixed_width(), word_type(tile_)),
        products_(writer, choice, most_patches(), tile_.width(), true),
        guard_(writer, problem, choice),
        is_plain_(writer.scratch(ElementType::boolean, most_patches())),
        weights_(writer.packed(fast_recipe(choice), word_type(tile_))),
        input_rows_(writer.argument(problem.input.shape()[2])),
        input_columns_(writer.argument(problem.input.shape()[3])),
        output_rows_(writer.argument(problem.rows())),
        output_columns_(writer.argument(problem.columns())),
        patch_rows_(writer.argument(patches_along(problem.rows(), problem.window[0], choice.rows))),
        patch_columns_(
            writer.argument(patches_along(problem.columns(), problem.window[1], choice.columns))) {}

  void emit() {
    panels_ = w_.share(divide_up(problem_.outputs(), tile_.width()), choice_.panel_parts);
    const Range patches = w_.share(patch_count(problem_, choice_), choice_.patch_parts, tile_.rows);
    list_places(patches);
    if (tile_.arithmetic.is_paired) {
      paired_.emplace(w_, tile_, paired_layout(problem_.weights_shape(), choice_), weights_,
                      most_patches() * choice_.positions());
      rows_per_position_ = w_.argument(most_patches());
    }
    w_.loop(0, patches.size(), 1, [&](Expr slot) {
      transform_input(place(slot), slot);
      if (paired_) {
        w_.if_then(~w_.load(is_plain_, slot), [&] { balance_patch(slot); });
      }
    });
    w_.loop_over(panels_, [&](Expr panel) {
      multiply(panel, patches.size());
      w_.loop(0, patches.size(), 1, [&](Expr slot) { transform_output(place(slot), slot, panel); });
    });
  }

private:
  bool has_fixed_width() const {
    return tile_.rows > most_addressed_rows || problem_.channels() < channel_block;
  }

  // From one pixel of a patch to the next.
  int64_t down() const { return problem_.window[0].dilation; }
  int64_t across() const { return problem_.window[1].dilation; }

  /// Of a patch with this number along one axis.
  Expr first_output(Expr number, int64_t dilation, const Transform& transform) const {
    const Expr block = unsigned_divide(number, w_.index(dilation));
    return dilation == 1 ? number * transform.outputs()
                         : number + block * (dilation * (transform.outputs() - 1));
  }

  /// A number that follows the count of channels.
  Expr of_width(int64_t value) { return has_fixed_width() ? w_.index(value) : w_.argument(value); }

  Size most_patches() const {
    const Size tiles = divide_up(patch_count(problem_, choice_), choice_.tile.rows);
    return divide_up(tiles, choice_.patch_parts) * choice_.tile.rows;
  }

  /// Of this task's patches, and then of about as many more, which are the next task's.
  void list_places(const Range& patches) {
    places_ = w_.scratch(ElementType::i64, 2 * most_patches() * 3);
    w_.loop(0, patches.size() + round_up_to_tile(patches.size()), 1, [&](Expr slot) {
      const Expr patch = patches.begin + slot;
      const Expr line = unsigned_divide(patch, patch_columns_);
      w_.store(places_, slot * 3, unsigned_divide(line, patch_rows_));
      w_.store(places_, slot * 3 + 1,
               first_output(unsigned_remainder(line, patch_rows_), down(), choice_.rows));
      w_.store(places_, slot * 3 + 2,
               first_output(unsigned_remainder(patch, patch_columns_), across(), choice_.columns));
    });
  }

  Expr round_up_to_tile(Expr patches) const {
    return unsigned_divide(patches + (tile_.rows - 1), w_.index(tile_.rows)) * tile_.rows;
  }

  Place place(Expr slot) const {
    return {w_.load(places_, slot * 3), w_.load(places_, slot * 3 + 1),
            w_.load(places_, slot * 3 + 2)};
  }

  /// The transforms would wait for memory, while the products leave it idle. So each product
  /// prefetches one pixel of each of its patches: of this task's output, and of the next's input.
  void prefetch_pixels(Expr panel, Expr position, Expr first_slot, Expr patches) {
    const Expr row = unsigned_divide(position, w_.index(choice_.columns.size()));
    const Expr column = unsigned_remainder(position, w_.index(choice_.columns.size()));
    const graph::Window& window = problem_.window;
    const auto for_each_place = [&](Expr first, const std::function<void(const Place&)>& body) {
      w_.loop(0, tile_.rows, 1, [&](Expr i) { body(place(first + i)); });
    };
    w_.if_then((row < choice_.rows.outputs()) & (column < choice_.columns.outputs()), [&] {
      for_each_place(first_slot, [&](const Place& at) {
        output_.prefetch(
            {at.image, panel * tile_.width(), at.row + row * down(), at.column + column * across()},
            tile_.width());
      });
    });
    // A patch's first rows and columns are the last of its neighbours'.
    const Expr is_new =
        (row >= window[0].taps - window[0].stride) & (column >= window[1].taps - window[1].stride);
    w_.if_then(is_new & equal(panel + 1, panels_.end), [&] {
      for_each_place(patches + first_slot, [&](const Place& at) {
        input_.prefetch({at.image, w_.index(0),
                         at.row * window[0].stride - window[0].pad_before + row * down(),
                         at.column * window[1].stride - window[1].pad_before + column * across()},
                        channels_);
      });
    });
  }

  Exprs load_line(const Transformed& from, int64_t count,
                  const std::function<Expr(int64_t)>& index) {
    Exprs values;
    for (int64_t i = 0; i < count; ++i) {
      values.push_back(w_.load(from.words, index(i), w_.lanes()));
    }
    return values;
  }

  void store_line(const Transformed& to, const Exprs& values,
                  const std::function<Expr(int64_t)>& index) {
    const ElementType word = to.words.type().element;
    const ElementType element = word == ElementType::f32 ? word : tile_.arithmetic.input;
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      w_.store(to.words, index(i), bit_cast(convert(values[i], element), word));
    }
  }

  /// A patch that fails the guard goes round again, so that the prologue is not emitted once more.
  void transform_input(const Place& place, Expr slot) {
    const Expr no = w_.as(kernel::condition_type, 0);
    w_.repeat({no}, [&](const Exprs& carried) {
      const Expr is_plain = carried[0];
      w_.store(is_plain_, slot, is_plain);
      stage_patch(place, slot, is_plain);
      const auto fails = [&] {
        return Exprs{~guard_.is_accurate(rows_of(place), columns_of(place))};
      };
      const Expr again = w_.if_else(is_plain, [&] { return Exprs{no}; }, fails)[0];
      return Exprs{again, again};
    });
  }

  /// How many of a patch's outputs lie inside the map. Under a dilation that may be none.
  Expr rows_of(const Place& place) const {
    return minimum((output_rows_ - place.row + (down() - 1)) / down(), choice_.rows.outputs());
  }
  Expr columns_of(const Place& place) const {
    return minimum((output_columns_ - place.column + (across() - 1)) / across(),
                   choice_.columns.outputs());
  }

  void stage_patch(const Place& place, Expr slot, Expr is_plain) {
    const Expr top = place.row * problem_.window[0].stride - problem_.window[0].pad_before;
    const Expr left = place.column * problem_.window[1].stride - problem_.window[1].pad_before;
    const Expr is_inside = (top >= 0) & (left >= 0) &
                           (top + (choice_.rows.size() - 1) * down() < input_rows_) &
                           (left + (choice_.columns.size() - 1) * across() < input_columns_);
    w_.loop(0, channels_, block_, [&](Expr first) {
      const Expr count =
          problem_.channels() % block_ == 0 ? w_.index(block_) : minimum(channels_ - first, block_);
      const Exprs corner{place.image, first, top, left};
      const auto from_input = [&](Expr row, Expr column, Expr i, const Lanes& lanes) {
        return load_input(corner, row, column, i, lanes);
      };
      const auto from_halfway = [&](Expr row, Expr column, Expr i, const Lanes& lanes) {
        return w_.load(halfway_.words, halfway_.index(0, row, column, i), lanes.count);
      };
      w_.either(
          is_inside & ~is_plain, [&] { transform_columns(first, count, is_ragged(), from_input); },
          [&] {
            stage_with_padding(corner, count);
            w_.if_then(~is_plain, [&] { transform_columns(first, count, false, from_halfway); });
          });
      w_.either(
          is_plain, [&] { copy_plain(slot, first, count); },
          [&] { transform_rows(slot, first, count); });
    });
  }

  bool is_ragged() const { return problem_.channels() % w_.lanes() != 0; }

  /// Lanes that are off get zero, since they may fill up the last word.
  Expr load_input(const Exprs& corner, Expr row, Expr column, Expr i, const Lanes& lanes) const {
    const Expr value = input_.load(
        {corner[0], corner[1] + i, corner[2] + row * down(), corner[3] + column * across()}, lanes);
    return lanes.mask ? select(lanes.mask, value, 0) : value;
  }

  /// Copies `count` channels of a patch to `halfway_`.
  void stage_with_padding(const Exprs& corner, Expr count) {
    w_.loop(0, choice_.rows.size(), 1, [&](Expr row) {
      w_.loop(0, choice_.columns.size(), 1, [&](Expr column) {
        const auto store = [&](Expr i, Expr value) {
          w_.store(halfway_.words, halfway_.index(0, row, column, i), value);
        };
        const auto copy = [&] {
          for_lanes(w_, {w_.index(0), count}, w_.lanes(), is_ragged(),
                    [&](Expr i, const Lanes& lanes) {
                      store(i, load_input(corner, row, column, i, lanes));
                    });
        };
        const Expr y = corner[2] + row * down();
        const Expr x = corner[3] + column * across();
        w_.either((y >= 0) & (y < input_rows_) & (x >= 0) & (x < input_columns_), copy, [&] {
          const Expr zeros = w_.as({ElementType::f32, w_.lanes()}, 0);
          w_.loop(0, count, w_.lanes(), [&](Expr i) { store(i, zeros); });
        });
      });
    });
  }

  /// Of `count` channels of a patch from `first` on, into `halfway_`.
  void transform_columns(Expr first, Expr count, bool is_masked, const PatchLoad& load) {
    w_.loop(0, choice_.columns.size(), 1, [&](Expr column) {
      const auto transform = [&](Expr i, const Lanes& lanes, const Exprs& magnitudes) {
        Exprs values;
        for (int64_t row = 0; row < choice_.rows.size(); ++row) {
          values.push_back(load(w_.index(row), column, i, lanes));
        }
        const Exprs next = guard_.add_magnitudes(magnitudes, values, first + i);
        store_line(halfway_, multiply_constant(choice_.rows.input, values),
                   [&](int64_t row) { return halfway_.index(0, row, column, i); });
        return next;
      };
      guard_.finish_column(fold_lanes(w_, {w_.index(0), count}, w_.lanes(), is_masked,
                                      guard_.no_magnitudes(), transform),
                           column, first);
    });
  }

  /// Visits each row and each vector of channels of `halfway_`, and gives its place in `inputs_`
  /// too.
  void for_each_vector(Expr first, Expr count,
                       const std::function<void(Expr row, Expr channel, Expr word)>& body) {
    const int64_t per_word = tile_.arithmetic.elements_per_word();
    const Expr first_word = unsigned_divide(first, w_.index(per_word));
    w_.loop(0, choice_.rows.size(), 1, [&](Expr row) {
      w_.loop(0, (count + (per_word - 1)) / per_word, w_.lanes() / per_word,
              [&](Expr word) { body(row, word * per_word, first_word + word); });
    });
  }

  void transform_rows(Expr slot, Expr first, Expr count) {
    for_each_vector(first, count, [&](Expr row, Expr channel, Expr word) {
      const Exprs values = load_line(halfway_, choice_.columns.size(), [&](int64_t column) {
        return halfway_.index(0, row, column, channel);
      });
      store_line(inputs_, multiply_constant(choice_.columns.input, values),
                 [&](int64_t column) { return inputs_.index(slot, row, column, word); });
    });
  }

  void copy_plain(Expr slot, Expr first, Expr count) {
    for_each_vector(first, count, [&](Expr row, Expr channel, Expr word) {
      w_.loop(0, choice_.columns.size(), 1, [&](Expr column) {
        const Expr value =
            w_.load(halfway_.words, halfway_.index(0, row, column, channel), w_.lanes());
        store_line(inputs_, {value},
                   [&](int64_t) { return inputs_.index(slot, row, column, word); });
      });
    });
  }

  void balance_patch(Expr slot) {
    w_.loop(0, choice_.positions(), 1, [&](Expr position) {
      const Expr index = inputs_.index(slot, 0, position, 0);
      paired_->balance_row(
          position * rows_per_position_ + slot, w_.index(1),
          [&](Expr) { return PairedProduct::Run{inputs_.words, index, steps_}; }, inputs_.words,
          index);
    });
  }

  /// The spare rows of the last tile multiply whatever the scratch memory holds, and are not used.
  void multiply(Expr panel, Expr patches) {
    const Expr tiles = unsigned_divide(patches + (tile_.rows - 1), w_.index(tile_.rows));
    const Expr pace = prefetch_pace(tile_, tiles);
    w_.loop(0, choice_.positions(), 1, [&](Expr position) {
      const Expr matrix = panel * choice_.positions() + position;
      const Expr chunk = matrix * (steps_ * tile_.width());
      w_.loop(0, tiles, 1, [&](Expr tile) {
        const Expr slot = tile * tile_.rows;
        prefetch_pixels(panel, position, slot, patches);
        TileRun run{steps_,
                    inputs_.words,
                    {},
                    1,
                    weights_,
                    chunk,
                    next_chunk_share(tile_, chunk, steps_, tile, pace),
                    channel_words(problem_, tile_) % 2 == 0};
        for (int i = 0; i < tile_.rows; ++i) {
          run.rows.push_back(inputs_.index(slot + i, 0, position, 0));
        }
        const Expr row = paired_ ? position * rows_per_position_ + slot : Expr{};
        const Exprs sums = accumulate(
            w_, tile_, run, paired_ ? paired_->first_sums(matrix, row) : zero_sums(w_, tile_));
        store_sums(w_, tile_, products_.words, products_.index(slot, 0, position, 0),
                   products_.patch_stride,
                   paired_ ? paired_->finish_sums(matrix, row, sums) : sums);
      });
    });
  }

  /// The direct method on a patch of plain inputs, a row of outputs at a time, into `products_`.
  void convolve_plain(Expr slot, Expr panel, Expr rows) {
    const auto rarely_read = [tile = tile_](const Weights& source) {
      Packing packing = pack_direct(source.constant, 1, tile, Staging::channels_last);
      packing.is_rarely_read = true;
      return packing;
    };
    const Expr weights = w_.packed(rarely_read, word_type(tile_));
    const graph::Window& window = problem_.window;
    Tile line = tile_;
    line.arithmetic.is_paired = false;
    line.rows = static_cast<int>(choice_.columns.outputs());
    w_.loop(0, rows, 1, [&](Expr row) {
      const auto add_tap = [&](Expr tap, const Exprs& sums) {
        const Expr y = row * window[0].stride + unsigned_divide(tap, w_.index(window[1].taps));
        const Expr x = unsigned_remainder(tap, w_.index(window[1].taps));
        TileRun run{steps_,  inputs_.words,
                    {},      1,
                    weights, (panel * problem_.taps() + tap) * (steps_ * tile_.width())};
        for (int column = 0; column < line.rows; ++column) {
          run.rows.push_back(inputs_.index(slot, y, x + column * window[1].stride, 0));
        }
        return accumulate(w_, line, run, sums);
      };
      store_sums(w_, line, products_.words, products_.index(slot, row, 0, 0),
                 products_.column_stride,
                 problem_.summation().loop(0, problem_.taps(), 1, problem_.taps(),
                                           zero_sums(w_, line), add_tap));
    });
  }

  /// In place, first down each column and then along each of the first `rows` rows.
  void transform_products(Expr slot, Expr rows) {
    const auto transform_lines = [&](Expr lines, bool are_rows) {
      const Transform& transform = are_rows ? choice_.columns : choice_.rows;
      w_.loop(0, lines, 1, [&](Expr line) {
        w_.loop(0, tile_.width(), w_.lanes(), [&](Expr output) {
          const auto index = [&](int64_t i) {
            return are_rows ? products_.index(slot, line, i, output)
                            : products_.index(slot, i, line, output);
          };
          const Exprs values = load_line(products_, transform.size(), index);
          store_line(products_, multiply_constant(transform.output, values), index);
        });
      });
    };
    transform_lines(w_.index(choice_.columns.size()), false);
    transform_lines(rows, true);
  }

  void transform_output(const Place& place, Expr slot, Expr panel) {
    const Expr rows = rows_of(place);
    const Expr columns = columns_of(place);
    w_.either(
        w_.load(is_plain_, slot), [&] { convolve_plain(slot, panel, rows); },
        [&] { transform_products(slot, rows); });

    const Expr first = panel * tile_.width();
    const bool is_full = problem_.outputs() % tile_.width() == 0;
    const Range outputs{w_.index(0),
                        is_full ? w_.index(tile_.width())
                                : minimum(w_.argument(problem_.outputs()) - first, tile_.width())};
    const bool has_tail = problem_.outputs() % w_.lanes() != 0;
    // Through memory, the epilogue is emitted once rather than once for each column.
    for_lanes(w_, outputs, epilogue_lanes(tile_, problem_.outputs()), has_tail,
              [&](Expr output, const Lanes& lanes) {
                const auto at = [&](Expr row, Expr column) {
                  return Exprs{place.image, first + output, place.row + row * down(),
                               place.column + column * across()};
                };
                const Exprs shared = output_.load_shared(at(w_.index(0), w_.index(0)), lanes);
                w_.loop(0, rows, 1, [&](Expr row) {
                  w_.loop(0, columns, 1, [&](Expr column) {
                    const Expr index = products_.index(slot, row, column, output);
                    output_.store(at(row, column), lanes,
                                  w_.load(products_.words, index, lanes.count), shared);
                  });
                });
              });
  }

  Writer& w_;
  const Problem& problem_;
  const WinogradChoice& choice_;
  Tile tile_;
  PortAccess input_;
  PortAccess output_;
  int64_t block_;
  Expr channels_;
  Expr steps_;
  /// One block of channels of one patch, between the two passes of the input transform.
  Transformed halfway_;
  Transformed inputs_;
  Transformed products_;
  WinogradGuard guard_;
  /// By slot, whether `inputs_` holds the patch as it is.
  Expr is_plain_;
  Expr weights_;
  Expr input_rows_;
  Expr input_columns_;
  Expr output_rows_;
  Expr output_columns_;
  /// How many patches cover one image.
  Expr patch_rows_;
  Expr patch_columns_;
  std::optional<PairedProduct> paired_;
  Expr rows_per_position_;
  Range panels_;
  Expr places_;
};

} // namespace

void emit_winograd(Writer& writer, const Problem& problem, const WinogradChoice& choice) {
  WinogradGenerator(writer, problem, choice).emit();
}

} // namespace sennit::cpu
