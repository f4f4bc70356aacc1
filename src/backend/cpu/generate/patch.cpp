#include "backend/cpu/generate/patch.hpp"

#include "backend/cpu/generate/tile.hpp"
#include "graph/types.hpp"

#include <bit>

namespace sennit::cpu {
namespace {

/// One spatial axis of a staged patch.
struct PatchAxis {
  graph::WindowAxis window;
  /// The input coordinate of the patch's first element, which may be in the padding.
  Expr first;
  Expr count;
  /// The most that `count` can be.
  int64_t capacity;
  Expr input_extent;

  PatchAxis(Writer& w, const graph::WindowAxis& axis, const Range& outputs, int64_t most_outputs,
            Size extent)
      : window(axis), first(outputs.begin * axis.stride - axis.pad_before),
        count((outputs.size() - 1) * axis.stride + axis.span()),
        capacity(patch_extent(axis, most_outputs)), input_extent(w.argument(extent)) {}

  Expr nearest(Expr coordinate) const { return minimum(maximum(coordinate, 0), input_extent - 1); }

  /// None if the axis has no padding.
  Expr is_inside(Expr coordinate) const {
    return window.is_padded() ? (coordinate >= 0) & (coordinate < input_extent) : Expr{};
  }
};

struct Planes {
  Expr buffer;
  Expr plane_stride;
  Expr row_stride;
};

class Stager {
public:
  Stager(Writer& writer, const Problem& problem, const DirectChoice& choice, const Block& block)
      : w_(writer), problem_(problem), choice_(choice), block_(block),
        rows_(writer, problem.window[0], block.rows, choice.block_rows,
              problem.input.shape()[problem.row_axis()]),
        columns_(writer, problem.window[1], block.columns, choice.block_columns,
                 problem.input.shape()[problem.column_axis()]),
        channels_(writer.count(problem.channels(), writer.lanes())),
        first_channel_(block.group * channels_) {
    // With its padding, a patch can be far larger than the input. Within this limit, no product of
    // its extents overflows.
    graph::require_within_limits(
        {word_type(choice.tile),
         {rows_.capacity, columns_.capacity, channel_words(problem, choice.tile)}});
  }

  /// [row][column][channel]
  Patch stage_channels_last() {
    const Size words = channel_words(problem_, choice_.tile);
    const Size row_words = columns_.capacity * words;
    const Expr row_stride = w_.argument(row_words);
    const Expr patch = w_.scratch(word_type(choice_.tile), rows_.capacity * row_words);
    const Expr elements = w_.reinterpret(patch, choice_.tile.arithmetic.input);
    const PortAccess input(w_, problem_.input, {problem_.channel_axis()});
    const Expr pixel_stride = w_.argument(words);
    w_.loop(0, rows_.count, 1, [&](Expr row) {
      w_.loop(0, columns_.count, 1, [&](Expr column) {
        const Expr index = (row * row_stride + column * pixel_stride) *
                           choice_.tile.arithmetic.elements_per_word();
        stage_pixel(input, rows_.first + row, columns_.first + column, elements, index);
      });
    });

    Patch result = make_patch(patch, row_stride, pixel_stride);
    result.prefetch_next =
        in_next_task([input, batch = block_.batch, first = first_channel_, channels = channels_,
                      columns = tile_columns()](Expr y, Expr x) {
          y.builder->loop(0, columns, 1, [&](Expr i) {
            input.prefetch(joined(batch, {first, y, x + i}), channels);
          });
        });
    result.run_offset = [=, down = rows_.window, across = columns_.window,
                         length = choice_.patch_run()](int64_t run) {
      const int64_t step = run * length;
      const int64_t tap = step / words;
      return tap / across.taps * down.dilation * row_words +
             tap % across.taps * across.dilation * words + step % words;
    };
    return result;
  }

  /// [channel][row][column]
  Patch stage_planar() {
    const Size words = channel_words(problem_, choice_.tile);
    const int64_t row_words = round_up(columns_.capacity, w_.lanes());
    // An odd number of vectors keeps the planes from meeting in the same cache sets.
    const int64_t plane_words = odd_multiple(rows_.capacity * row_words, w_.lanes());
    const Planes planes{w_.scratch(word_type(choice_.tile),
                                   round_up(words, w_.lanes()) * plane_words + tile_columns()),
                        w_.argument(plane_words), w_.argument(row_words)};
    const bool is_transposed = is_contiguous(problem_.input.storage, problem_.channel_axis());
    const PortAccess input(w_, problem_.input,
                           {is_transposed ? problem_.channel_axis() : problem_.column_axis()});
    w_.loop(0, rows_.count, 1, [&](Expr row) {
      if (is_transposed) {
        turn_row(input, row, planes);
      } else {
        copy_row(input, row, planes);
      }
    });

    Patch result = make_patch(planes.buffer, planes.row_stride, w_.index(1));
    result.stride = problem_.taps() == 1 ? Operand(planes.plane_stride) : columns_.window.dilation;
    if (choice_.block_rows == 1) {
      result.pixel_step = columns_.window.stride;
    }
    result.prefetch_next =
        in_next_task([input, batch = block_.batch, first = first_channel_, channels = channels_,
                      columns = tile_columns()](Expr y, Expr x) {
          // Narrow tiles share their cache lines.
          y.builder->if_then((x & (words_per_line - 1)) < columns, [&] {
            y.builder->loop(0, channels, 1, [&](Expr channel) {
              input.prefetch(joined(batch, {first + channel, y, x}), columns);
            });
          });
        });
    result.run_offset = [=, down = rows_.window, across = columns_.window,
                         length = choice_.patch_run()](int64_t run) {
      const int64_t step = run * length;
      const int64_t taps = down.taps * across.taps;
      return step / taps * plane_words + step % taps / across.taps * down.dilation * row_words +
             step % across.taps * across.dilation;
    };
    return result;
  }

private:
  Patch make_patch(Expr words, Expr row_stride, Expr column_stride) const {
    const auto index = [=, block = block_, window = problem_.window](Expr row, Expr column) {
      return (row - block.rows.begin) * window[0].stride * row_stride +
             (column - block.columns.begin) * (window[1].stride * column_stride);
    };
    return {words, index};
  }

  /// The last vector spills onto the next pixel, which is written later.
  void stage_pixel(const PortAccess& input, Expr y, Expr x, Expr patch, Expr index) {
    const Size channels = problem_.channels();
    // Narrow elements go a whole register at a time, if there are that many.
    const int64_t vectors = std::bit_floor<uint64_t>(divide_up(channels.nominal(), w_.lanes()));
    const int count = w_.lanes() * std::min(vectors, choice_.tile.arithmetic.elements_per_word());

    const auto copy = [&] {
      for_lanes(w_, {w_.index(0), channels_}, count, !channels.is_always_multiple_of(count),
                [&](Expr channel, Lanes lanes) {
                  lanes.aligned = problem_.groups == 1 || channels.is_always_multiple_of(count);
                  const Expr value =
                      input.load(joined(block_.batch, {first_channel_ + channel, y, x}), lanes);
                  w_.store(patch, index + channel,
                           as_staged(lanes.mask ? select(lanes.mask, value, 0) : value));
                });
    };
    w_.either(both(rows_.is_inside(y), columns_.is_inside(x)), copy, [&] {
      const Expr zero = staged_zeros(count);
      w_.loop(0, channels_, count, [&](Expr channel) { w_.store(patch, index + channel, zero); });
    });
  }

  Expr staged_zeros(int count) const {
    const ElementType staged = choice_.tile.arithmetic.input;
    if (!problem_.is_integer()) {
      return w_.as({staged, count}, 0);
    }
    return splat(convert(w_.argument(staged_zero_point(problem_, choice_.tile)), staged), count);
  }

  Expr as_staged(Expr value) const {
    const ElementType staged = choice_.tile.arithmetic.input;
    if (const Expr stored = w_.operand_of(value, kernel::Op::convert, 0);
        stored && staged == ElementType::bf16 && stored.type().element == staged) {
      return stored;
    }
    const bool changes_sign = size_of(staged) == 1 && value.type().element != staged;
    return changes_sign ? convert(convert(value, ElementType::u8) ^ 0x80, staged)
                        : convert(value, staged);
  }

  /// Calls `body` with the first input of each row that a tile adds in the next task.
  std::function<void(Expr, Expr)>
  in_next_task(const std::function<void(Expr y, Expr x)>& body) const {
    const bool goes_down = choice_.row_parts.nominal() > 1;
    const Expr down =
        w_.argument(goes_down ? divide_up(problem_.rows(), choice_.row_parts) : Size(0));
    const Size tiles =
        divide_up(divide_up(problem_.columns(), choice_.tile.rows), choice_.column_parts);
    const Expr right = w_.argument(goes_down ? Size(0) : tiles * choice_.tile.rows);
    return [=, window = problem_.window](Expr row, Expr column) {
      const auto newest = [](const graph::WindowAxis& axis, Expr output) {
        return output * axis.stride + std::max<int64_t>(axis.span() - axis.stride, 0) -
               axis.pad_before;
      };
      row.builder->loop(0, std::min(window[0].stride, window[0].span()), 1, [&](Expr i) {
        body(newest(window[0], row + down) + i, newest(window[1], column + right));
      });
    };
  }

  int64_t tile_columns() const { return choice_.tile.rows * problem_.window[1].stride; }

  void copy_row(const PortAccess& input, Expr row, const Planes& planes) {
    const Arithmetic& arithmetic = choice_.tile.arithmetic;
    const int64_t per_word = arithmetic.elements_per_word();
    w_.loop(0, channels_, per_word, [&](Expr first) {
      w_.loop(0, columns_.count, w_.lanes(), [&](Expr column) {
        const auto load = [&](Expr channel) {
          return load_columns(input, channel, rows_.first + row, columns_.first + column);
        };
        const auto add_element = [&](Expr channel, const Exprs& word) {
          const ElementType bits = per_word == 2 ? ElementType::u16 : ElementType::u8;
          const Expr shift = convert((channel - first) * (32 / per_word), ElementType::u32);
          return Exprs{word[0] | convert(bit_cast(load(channel), bits), ElementType::u32) << shift};
        };
        const Exprs empty{w_.as({ElementType::u32, w_.lanes()}, 0)};
        w_.store(planes.buffer,
                 first / per_word * planes.plane_stride + row * planes.row_stride + column,
                 arithmetic.is_f32() ? load(first)
                                     : w_.loop(first, minimum(first + per_word, channels_), 1,
                                               empty, add_element)[0]);
      });
    });
  }

  /// For an input that lies channels-last.
  void turn_row(const PortAccess& input, Expr row, const Planes& planes) {
    w_.loop(0, columns_.count, w_.lanes(), [&](Expr column) {
      for_lanes(w_, problem_.channels(), [&](Expr channel, Lanes lanes) {
        lanes.aligned =
            problem_.groups == 1 || problem_.channels().is_always_multiple_of(lanes.count);
        const Expr index = channel * planes.plane_stride + row * planes.row_stride + column;
        store_transposed(w_, planes.buffer, index, planes.plane_stride, [&](int lane) {
          const Expr y = rows_.first + row;
          const Expr x = columns_.first + column + lane;
          const Expr value =
              input.load(joined(block_.batch,
                                {first_channel_ + channel, rows_.nearest(y), columns_.nearest(x)}),
                         lanes);
          const Expr is_inside = both(rows_.is_inside(y), columns_.is_inside(x));
          return is_inside ? select(splat(is_inside, lanes.count), value, 0) : value;
        });
      });
    });
  }

  Expr load_columns(const PortAccess& input, Expr channel, Expr y, Expr x) {
    const int count = w_.lanes();
    const Exprs at = joined(block_.batch, {first_channel_ + channel, y, x});
    const Expr zeros = staged_zeros(count);
    const auto load_row = [&] {
      return Exprs{load_within(x, columns_.input_extent, zeros, [&](const Lanes& lanes) {
        return as_staged(input.load(at, lanes));
      })};
    };
    const Expr is_inside = rows_.is_inside(y);
    return is_inside ? w_.if_else(is_inside, load_row, [&] { return Exprs{zeros}; })[0]
                     : load_row()[0];
  }

  Writer& w_;
  const Problem& problem_;
  const DirectChoice& choice_;
  const Block& block_;
  PatchAxis rows_;
  PatchAxis columns_;
  Expr channels_;
  Expr first_channel_;
};

Patch read_in_place(Writer& w, const Problem& problem, const DirectChoice& choice,
                    const Block& block) {
  const Access input(w, problem.input.storage, {problem.channel_axis()});
  const int64_t per_word = choice.tile.arithmetic.elements_per_word();
  const auto pixel_index = [=, channels = w.argument(problem.channels()),
                            down = w.argument(problem.window[0].stride),
                            right = w.argument(problem.window[1].stride)](Expr row, Expr column) {
    const Exprs at = joined(block.batch, {block.group * channels, row * down, column * right});
    return input.index(at) / per_word;
  };
  Patch patch{w.reinterpret(input.buffer(), word_type(choice.tile)), pixel_index};
  const View& view = problem.input.storage.pieces[0].view;
  patch.next_tile = w.argument(view.step(problem.column_axis()) / per_word *
                               problem.window[1].stride * choice.tile.rows);
  patch.run_offset = [=, axis = problem.channel_axis(), length = choice.patch_run()](int64_t run) {
    return view.displacement(axis, run * length * per_word) / per_word;
  };
  if (const Factors& factors = view.axes[problem.channel_axis()];
      factors.size() > 1 && holds_open_size(factors)) {
    patch.open_run_offset = [=, axis = problem.channel_axis(), length = choice.patch_run(),
                             rank = view.rank()](Expr run) {
      Exprs at(rank, run.builder->index(0));
      at[axis] = run * length * per_word;
      return input.index(at) / per_word;
    };
  }
  return patch;
}

} // namespace

std::function<Expr(Expr run)> Patch::run_locator(Writer& writer, Size runs) const {
  if (open_run_offset) {
    return open_run_offset;
  }
  const Expr table = runs > 1 ? writer.table(runs, run_offset) : Expr{};
  return [table, &writer](Expr run) { return table ? writer.load(table, run) : writer.index(0); };
}

Block take_block(Writer& writer, const Problem& problem, const DirectChoice& choice,
                 int64_t column_grain) {
  Block block;
  block.rows = writer.share(problem.rows(), choice.row_parts);
  block.columns = writer.share(problem.columns(), choice.column_parts, column_grain);
  block.group = problem.groups > 1 ? writer.each(problem.groups) : writer.index(0);
  block.batch = writer.each_of(problem.batch());
  return block;
}

Patch prepare_patch(Writer& writer, const Problem& problem, const DirectChoice& choice,
                    const Block& block) {
  if (choice.staging == Staging::none) {
    return read_in_place(writer, problem, choice, block);
  }
  Stager stager(writer, problem, choice, block);
  return choice.staging == Staging::planar ? stager.stage_planar() : stager.stage_channels_last();
}

Patch gather_rows(Writer& writer, const PairedProduct& product, const Patch& source,
                  const PairedLayout& layout, const DirectChoice& choice, const Block& block) {
  const Size row_words = odd_multiple(layout.steps + 2 * writer.lanes(), words_per_line);
  const Expr stride = writer.argument(row_words);
  const auto ordinal = [block](Expr row, Expr column) {
    return (row - block.rows.begin) * block.columns.size() + column - block.columns.begin;
  };
  Patch rows{writer.scratch(ElementType::f32, choice.block_rows * choice.block_columns * row_words),
             [=](Expr row, Expr column) { return ordinal(row, column) * stride; }};
  rows.open_run_offset = [length = writer.argument(choice.run_length)](Expr run) {
    return run * length;
  };
  rows.prefetch_next = source.prefetch_next;

  const int64_t runs = layout.terms / choice.gathered_run;
  const auto offset_of = source.run_locator(writer, runs);
  const Expr length = writer.argument(choice.gathered_run);
  writer.loop_over(block.rows, [&](Expr row) {
    writer.loop_over(block.columns, [&](Expr column) {
      const Expr first = source.pixel_index(row, column);
      const auto locate = [&](Expr run) {
        return PairedProduct::Run{source.words, first + offset_of(run), length,
                                  choice.gathered_run % writer.lanes() != 0};
      };
      product.balance_row(ordinal(row, column), writer.count(runs), locate, rows.words,
                          rows.pixel_index(row, column));
    });
  });
  return rows;
}

} // namespace sennit::cpu
