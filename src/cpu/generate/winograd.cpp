// One task, on few enough patches that everything between input and output stays in cache:
//
//   for each patch: load through the prologue, and transform
//   for each panel of outputs:
//     for each position in a patch, and each tile of patches: multiply in registers
//     for each patch: transform back, apply the epilogue, and store
#include "cpu/generate/winograd.hpp"

#include "cpu/generate/access.hpp"
#include "cpu/generate/linear.hpp"
#include "cpu/generate/packing.hpp"
#include "cpu/generate/tile.hpp"

namespace sennit::cpu {
namespace {

/// Scratch memory as [patch][row][column][channel]. The transforms work in it in place.
struct Transformed {
  Expr buffer;
  int64_t column_stride;
  int64_t row_stride;
  int64_t patch_stride;

  Transformed(Writer& w, const WinogradChoice& choice, int64_t patches, int64_t channels)
      : column_stride(round_up(channels, w.lanes())),
        row_stride(column_stride * choice.columns.size()),
        // An odd number of cache lines keeps the rows of a tile out of each other's cache sets.
        patch_stride(round_up(row_stride * choice.rows.size(), words_per_line) | words_per_line) {
    buffer = w.scratch(ElementType::f32, patches * patch_stride);
  }

  Expr index(Expr slot, Operand row, Operand column, Expr channel) const {
    kernel::Builder& b = *slot.builder;
    return slot * patch_stride + b.index(row) * row_stride + b.index(column) * column_stride +
           channel;
  }
};

/// Where a patch lies in the output.
struct Place {
  Expr image;
  Expr row;
  Expr column;
};

class WinogradGenerator {
public:
  WinogradGenerator(Writer& writer, const Problem& problem, const WinogradChoice& choice)
      : w_(writer), problem_(problem), choice_(choice), tile_(choice.tile),
        input_(writer, problem.input, {1}), output_(writer, problem.output, {1}),
        inputs_(writer, choice, most_patches(), problem.channels()),
        products_(writer, choice, most_patches(), tile_.width()),
        weights_(writer.packed(pack_winograd(*problem.constant_weights, choice), ElementType::f32)),
        patch_rows_(writer.argument(divide_up(problem.rows(), choice.rows.outputs()))),
        patch_columns_(writer.argument(divide_up(problem.columns(), choice.columns.outputs()))) {}

  void emit() {
    panels_ = w_.share(divide_up(problem_.outputs(), tile_.width()), choice_.panel_parts);
    const Range patches = w_.share(patch_count(problem_, choice_), choice_.patch_parts, tile_.rows);
    list_places(patches);
    w_.loop(0, patches.size(), 1, [&](Expr slot) { transform_input(place(slot), slot); });
    w_.loop_over(panels_, [&](Expr panel) {
      multiply(panel, patches.size());
      w_.loop(0, patches.size(), 1, [&](Expr slot) { transform_output(place(slot), slot, panel); });
    });
  }

private:
  int64_t most_patches() const {
    const int64_t tiles = divide_up(patch_count(problem_, choice_), choice_.tile.rows);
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
               unsigned_remainder(line, patch_rows_) * choice_.rows.outputs());
      w_.store(places_, slot * 3 + 2,
               unsigned_remainder(patch, patch_columns_) * choice_.columns.outputs());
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
        output_.prefetch({at.image, panel * tile_.width(), at.row + row, at.column + column},
                         tile_.width());
      });
    });
    // A patch's first rows and columns are the last of its neighbours'.
    const Expr is_new =
        (row >= window[0].taps - window[0].stride) & (column >= window[1].taps - window[1].stride);
    w_.if_then(is_new & equal(panel + 1, panels_.end), [&] {
      for_each_place(patches + first_slot, [&](const Place& at) {
        input_.prefetch({at.image, w_.index(0),
                         at.row * window[0].stride - window[0].pad_before + row,
                         at.column * window[1].stride - window[1].pad_before + column},
                        problem_.channels());
      });
    });
  }

  Exprs load_line(const Transformed& from, int64_t count,
                  const std::function<Expr(int64_t)>& index) {
    Exprs values;
    for (int64_t i = 0; i < count; ++i) {
      values.push_back(w_.load(from.buffer, index(i), w_.lanes()));
    }
    return values;
  }

  void store_line(const Transformed& to, const Exprs& values,
                  const std::function<Expr(int64_t)>& index) {
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      w_.store(to.buffer, index(i), values[i]);
    }
  }

  void transform_input(const Place& place, Expr slot) {
    const Expr top = place.row * problem_.window[0].stride - problem_.window[0].pad_before;
    const Expr left = place.column * problem_.window[1].stride - problem_.window[1].pad_before;
    const Expr height = w_.argument(problem_.input.shape()[2]);
    const Expr width = w_.argument(problem_.input.shape()[3]);
    const int64_t rows = choice_.rows.size();
    const int64_t columns = choice_.columns.size();

    const auto transform_columns = [&](bool is_clipped) {
      w_.loop(0, columns, 1, [&](Expr column) {
        for_lanes(w_, problem_.channels(), [&](Expr channel, const Lanes& lanes) {
          const auto load = [&](Expr y, Expr x) {
            return input_.load({place.image, channel, y, x}, lanes);
          };
          // A clamped coordinate reads some element of the view, which padding then replaces.
          const auto load_clipped = [&](Expr y, Expr x) {
            const Expr near_y = minimum(maximum(y, 0), height - 1);
            const Expr near_x = minimum(maximum(x, 0), width - 1);
            return select(splat(equal(y, near_y) & equal(x, near_x), lanes.count),
                          load(near_y, near_x), 0);
          };
          Exprs values;
          for (int64_t row = 0; row < rows; ++row) {
            values.push_back(is_clipped ? load_clipped(top + row, left + column)
                                        : load(top + row, left + column));
          }
          store_line(inputs_, multiply_constant(choice_.rows.input, values),
                     [&](int64_t row) { return inputs_.index(slot, row, column, channel); });
        });
      });
      return Exprs{};
    };
    w_.if_else((top >= 0) & (left >= 0) & (top + rows <= height) & (left + columns <= width),
               [&] { return transform_columns(false); }, [&] { return transform_columns(true); });

    w_.loop(0, rows, 1, [&](Expr row) {
      w_.loop(0, problem_.channels(), w_.lanes(), [&](Expr channel) {
        const auto index = [&](int64_t column) {
          return inputs_.index(slot, row, column, channel);
        };
        store_line(inputs_,
                   multiply_constant(choice_.columns.input, load_line(inputs_, columns, index)),
                   index);
      });
    });
  }

  /// The spare rows of the last tile multiply whatever the scratch memory holds, and are not used.
  void multiply(Expr panel, Expr patches) {
    const Expr tiles = unsigned_divide(patches + (tile_.rows - 1), w_.index(tile_.rows));
    const int64_t steps = problem_.channels();
    const Expr pace = prefetch_pace(tile_, tiles);
    w_.loop(0, choice_.positions(), 1, [&](Expr position) {
      const Expr chunk = (panel * choice_.positions() + position) * (steps * tile_.width());
      w_.loop(0, tiles, 1, [&](Expr tile) {
        const Expr slot = tile * tile_.rows;
        prefetch_pixels(panel, position, slot, patches);
        TileRun run{w_.index(steps),
                    inputs_.buffer,
                    {},
                    1,
                    weights_,
                    chunk,
                    next_chunk_share(tile_, chunk, w_.index(steps), tile, pace),
                    steps % 2 == 0};
        for (int row = 0; row < tile_.rows; ++row) {
          run.rows.push_back(inputs_.index(slot + row, 0, position, w_.index(0)));
        }
        store_sums(w_, tile_, products_.buffer, products_.index(slot, 0, position, w_.index(0)),
                   products_.patch_stride, accumulate(w_, tile_, run, zero_sums(w_, tile_)));
      });
    });
  }

  void transform_output(const Place& place, Expr slot, Expr panel) {
    w_.loop(0, choice_.columns.size(), 1, [&](Expr column) {
      w_.loop(0, tile_.width(), w_.lanes(), [&](Expr output) {
        const auto index = [&](int64_t row) { return products_.index(slot, row, column, output); };
        const Exprs values = load_line(products_, choice_.rows.size(), index);
        store_line(products_, multiply_constant(choice_.rows.output, values), index);
      });
    });

    const Expr first = panel * tile_.width();
    const bool is_full = problem_.outputs() % tile_.width() == 0;
    const Range outputs{w_.index(0),
                        is_full ? w_.index(tile_.width())
                                : minimum(w_.argument(problem_.outputs()) - first, tile_.width())};
    const Expr rows = minimum(w_.argument(problem_.rows()) - place.row, choice_.rows.outputs());
    const Expr columns = w_.argument(problem_.columns()) - place.column;
    w_.loop(0, rows, 1, [&](Expr row) {
      const bool is_ragged = problem_.outputs() % w_.lanes() != 0;
      for_lanes(w_, outputs, w_.lanes(), is_ragged, [&](Expr output, const Lanes& lanes) {
        const Exprs values =
            multiply_constant(choice_.columns.output,
                              load_line(products_, choice_.columns.size(), [&](int64_t column) {
                                return products_.index(slot, row, column, output);
                              }));
        for (int64_t i = 0; i < std::ssize(values); ++i) {
          const Exprs at{place.image, first + output, place.row + row, place.column + i};
          w_.if_then(i == 0 ? w_.as(kernel::condition_type, 1) : columns > i,
                     [&] { output_.store(at, lanes, values[i] * winograd_headroom); });
        }
      });
    });
  }

  Writer& w_;
  const Problem& problem_;
  const WinogradChoice& choice_;
  Tile tile_;
  PortAccess input_;
  PortAccess output_;
  Transformed inputs_;
  Transformed products_;
  Expr weights_;
  /// How many patches cover one image.
  Expr patch_rows_;
  Expr patch_columns_;
  Range panels_;
  Expr places_;
};

} // namespace

void emit_winograd(Writer& writer, const Problem& problem, const WinogradChoice& choice) {
  WinogradGenerator(writer, problem, choice).emit();
}

} // namespace sennit::cpu
