#include "cpu/generate/patch.hpp"

#include "cpu/generate/tile.hpp"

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
            int64_t extent)
      : window(axis), first(outputs.begin * axis.stride - axis.pad_before),
        count((outputs.size() - 1) * axis.stride + axis.span()),
        capacity(patch_extent(axis, most_outputs)), input_extent(w.argument(extent)) {}

  /// None if the axis has no padding.
  Expr is_inside(Expr coordinate) const {
    return window.is_padded() ? (coordinate >= 0) & (coordinate < input_extent) : Expr{};
  }
};

void either(Writer& w, Expr condition, const std::function<void()>& if_true,
            const std::function<void()>& if_false) {
  if (!condition) {
    if_true();
    return;
  }
  const auto side = [](const std::function<void()>& body) {
    return [&body] {
      body();
      return Exprs{};
    };
  };
  w.if_else(condition, side(if_true), side(if_false));
}

class Stager {
public:
  Stager(Writer& writer, const Problem& problem, const DirectChoice& choice, const Block& block)
      : w_(writer), problem_(problem), choice_(choice), block_(block),
        rows_(writer, problem.window[0], block.rows, choice.block_rows,
              problem.input.shape()[problem.row_axis()]),
        columns_(writer, problem.window[1], block.columns, choice.block_columns,
                 problem.input.shape()[problem.column_axis()]),
        first_channel_(block.group * problem.channels()) {}

  /// [row][column][channel]
  Patch stage_channels_last() {
    const int64_t words = channel_words(problem_, choice_.tile);
    const int64_t row_words = columns_.capacity * words;
    const Expr row_stride = w_.argument(row_words);
    const Expr patch = w_.scratch(word_type(choice_.tile), rows_.capacity * row_words);
    const bool is_bf16 = choice_.tile.arithmetic == Arithmetic::bf16;
    const Expr elements = w_.reinterpret(patch, is_bf16 ? ElementType::bf16 : ElementType::f32);
    const PortAccess input(w_, problem_.input, {problem_.channel_axis(), problem_.column_axis()});
    w_.loop(0, rows_.count, 1, [&](Expr row) {
      w_.loop(0, columns_.count, 1, [&](Expr column) {
        const Expr index = (row * row_stride + column * words) * (is_bf16 ? 2 : 1);
        stage_pixel(input, rows_.first + row, columns_.first + column, elements, index);
      });
    });

    Patch result = make_patch(patch, row_stride, words);
    for (int64_t step = 0; step < words * problem_.taps(); step += choice_.run_length) {
      const int64_t tap = step / words;
      result.run_offsets.push_back(tap / columns_.window.taps * rows_.window.dilation * row_words +
                                   tap % columns_.window.taps * columns_.window.dilation * words +
                                   step % words);
    }
    return result;
  }

  /// [channel][row][column]
  Patch stage_planar() {
    const int64_t row_words = round_up(columns_.capacity, w_.lanes());
    // An odd number of vectors keeps the planes from meeting in the same cache sets.
    const int64_t plane_words = rows_.capacity * row_words | w_.lanes();
    const Expr row_stride = w_.argument(row_words);
    const Expr plane_stride = w_.argument(plane_words);
    const Expr patch = w_.scratch(ElementType::f32, problem_.channels() * plane_words);
    const PortAccess input(w_, problem_.input, {problem_.column_axis()});
    w_.loop(0, problem_.channels(), 1, [&](Expr channel) {
      w_.loop(0, rows_.count, 1, [&](Expr row) {
        w_.loop(0, columns_.count, w_.lanes(), [&](Expr column) {
          w_.store(patch, channel * plane_stride + row * row_stride + column,
                   load_columns(input, channel, rows_.first + row, columns_.first + column));
        });
      });
    });

    Patch result = make_patch(patch, row_stride, 1);
    result.stride = columns_.window.dilation;
    const int64_t taps = problem_.taps();
    for (int64_t step = 0; step < problem_.channels() * taps; step += choice_.run_length) {
      result.run_offsets.push_back(step / taps * plane_words +
                                   step % taps / columns_.window.taps * rows_.window.dilation *
                                       row_words +
                                   step % columns_.window.taps * result.stride);
    }
    return result;
  }

private:
  Patch make_patch(Expr words, Expr row_stride, int64_t column_stride) const {
    const auto index = [=, block = block_, window = problem_.window](Expr row, Expr column) {
      return (row - block.rows.begin) * window[0].stride * row_stride +
             (column - block.columns.begin) * (window[1].stride * column_stride);
    };
    return {words, index};
  }

  /// The last vector spills zeros onto the next pixel, which is written later.
  void stage_pixel(const PortAccess& input, Expr y, Expr x, Expr patch, Expr index) {
    const kernel::Type type{patch.type().element, w_.lanes()};
    const auto copy = [&] {
      for_lanes(w_, problem_.channels(), [&](Expr channel, Lanes lanes) {
        lanes.aligned = problem_.groups == 1 || problem_.channels() % lanes.count == 0;
        const Expr value =
            input.load(extended(block_.batch, {first_channel_ + channel, y, x}), lanes);
        w_.store(patch, index + channel,
                 convert(lanes.mask ? select(lanes.mask, value, 0) : value, type.element));
      });
    };
    either(w_, both(rows_.is_inside(y), columns_.is_inside(x)), copy, [&] {
      w_.loop(0, problem_.channels(), w_.lanes(),
              [&](Expr channel) { w_.store(patch, index + channel, w_.as(type, 0)); });
    });
  }

  Expr load_columns(const PortAccess& input, Expr channel, Expr y, Expr x) {
    const int count = w_.lanes();
    const Exprs at = extended(block_.batch, {first_channel_ + channel, y, x});
    const Expr extent = columns_.input_extent;
    const auto partly = [&] {
      const Expr mask = ~first_lanes(-x, count) & first_lanes(extent - x, count);
      return Exprs{select(mask, input.load(at, {count, mask, false}), 0)};
    };
    const auto load = [&] {
      return w_.if_else((x >= 0) & (x + count <= extent),
                        [&] { return Exprs{input.load(at, {count, {}, false})}; }, partly);
    };
    const Expr is_inside = rows_.is_inside(y);
    const Exprs zeros{w_.as({ElementType::f32, count}, 0)};
    return is_inside ? w_.if_else(is_inside, load, [&] { return zeros; })[0] : load()[0];
  }

  Writer& w_;
  const Problem& problem_;
  const DirectChoice& choice_;
  const Block& block_;
  PatchAxis rows_;
  PatchAxis columns_;
  Expr first_channel_;
};

Patch read_in_place(Writer& w, const Problem& problem, const DirectChoice& choice,
                    const Block& block) {
  const Access input(w, problem.input.storage, {problem.channel_axis(), problem.column_axis()});
  Patch patch{input.buffer(), [=, channels = problem.channels()](Expr row, Expr column) {
                return input.index(extended(block.batch, {block.group * channels, row, column}));
              }};
  const View& view = problem.input.storage.pieces[0].view;
  for (int64_t channel = 0; channel < problem.channels(); channel += choice.run_length) {
    patch.run_offsets.push_back(view.displacement(problem.channel_axis(), channel));
  }
  return patch;
}

} // namespace

Patch prepare_patch(Writer& writer, const Problem& problem, const DirectChoice& choice,
                    const Block& block) {
  if (choice.staging == Staging::none) {
    return read_in_place(writer, problem, choice, block);
  }
  Stager stager(writer, problem, choice, block);
  return choice.staging == Staging::planar ? stager.stage_planar() : stager.stage_channels_last();
}

} // namespace sennit::cpu
