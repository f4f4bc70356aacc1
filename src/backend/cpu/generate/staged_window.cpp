// One task, in one channel or in one vector of channels:
//
//   stage the rows that the block sees, with padding at their ends
//   for each row of the block:
//     for each strip, each row of taps that is inside the input, and a few taps at a time: add them
//     apply the epilogue, and store
#include "backend/cpu/generate/staged_window.hpp"

#include "backend/cpu/generate/access.hpp"

namespace sennit::cpu {
namespace {

class StagedWindowGenerator {
public:
  StagedWindowGenerator(Writer& writer, const WindowFold& fold, const StagedWindowChoice& choice,
                        const Filters& filters)
      : w_(writer), fold_(fold), choice_(choice), filters_(filters), down_(fold.window[0]),
        across_(fold.window[1]), pixel_(choice.is_planar ? 1 : writer.lanes()),
        vector_columns_(writer.lanes() / pixel_),
        input_(writer, fold.input, {choice.is_planar ? 3 : 1}),
        output_(writer, fold.output, {choice.is_planar ? 3 : 1}),
        height_(writer.argument(fold.input.shape()[2])),
        width_(writer.argument(fold.input.shape()[3])) {}

  void emit() {
    const Sizes& shape = fold_.output.shape();
    const int64_t strip_columns = choice_.strip * vector_columns_;
    columns_ = w_.share(shape[3], divide_up(shape[3], choice_.block_columns), strip_columns);
    const Range rows = w_.share(shape[2], divide_up(shape[2], choice_.block_rows));
    channel_ = w_.each(divide_up(shape[1], pixel_)) * pixel_;
    image_ = w_.each(shape[0]);
    if (!shape[1].is_always_multiple_of(pixel_)) {
      channels_ = first_lanes(w_.argument(shape[1]) - channel_, w_.lanes());
    }
    stage(rows);

    // The last vector of a row may move back and store some outputs again, which spares a slow
    // masked store. An operand of the epilogue, though, may just have been overwritten.
    const bool overlaps = choice_.is_planar && fold_.output.operands.empty() &&
                          !shape[3].is_open() && shape[3] >= w_.lanes() &&
                          shape[3] <= choice_.block_columns;
    // Such a load would wait for two recent stores, so all rows are computed first.
    const Expr results = w_.scratch(fold_.identity.type, (overlaps ? choice_.block_rows : 1) *
                                                             choice_.block_columns * pixel_);
    const auto result_index = [&](Expr y, Expr x) {
      return overlaps ? (y - rows.begin) * choice_.block_columns + x : x * pixel_;
    };
    const auto reduce_row = [&](Expr y) {
      w_.loop(0, columns_.size(), strip_columns, [&](Expr x) {
        const Exprs sums = reduce_strip(y, x);
        for (int64_t i = 0; i < choice_.strip; ++i) {
          w_.store(results, result_index(y, x) + i * w_.lanes(), sums[i]);
        }
      });
    };
    if (overlaps) {
      w_.loop_over(rows, reduce_row);
    }
    w_.loop_over(rows, [&](Expr y) {
      if (!overlaps) {
        reduce_row(y);
      }
      for_lanes(w_, columns_, vector_columns_, !overlaps, [&](Expr fresh, Lanes lanes) {
        const Expr x = overlaps ? minimum(fresh, columns_.end - w_.lanes()) : fresh;
        lanes.aligned = !overlaps;
        output_.store({image_, channel_, y, x}, choice_.is_planar ? lanes : channel_lanes(),
                      w_.load(results, result_index(y, x - columns_.begin), w_.lanes()));
      });
    });
  }

private:
  Lanes channel_lanes() const { return {w_.lanes(), channels_}; }
  Expr identity() const { return w_.constant(fold_.identity, w_.lanes()); }

  void stage(const Range& rows) {
    // A strided vector is picked from whole ones, which reach that much further.
    const int64_t row_elements =
        round_up(patch_extent(across_, choice_.block_columns + 1) * pixel_, w_.lanes());
    patch_ =
        w_.scratch(fold_.identity.type, patch_extent(down_, choice_.block_rows) * row_elements);
    row_stride_ = w_.argument(row_elements);
    top_ = rows.begin * down_.stride - down_.pad_before;
    left_ = columns_.begin * across_.stride - across_.pad_before;
    const Expr bottom = top_ + (rows.size() - 1) * down_.stride + down_.span();
    const Expr count = (columns_.size() - 1) * across_.stride + across_.span();
    if (choice_.folds_rows) {
      top_ = rows.begin;
      w_.loop_over(rows, [&](Expr y) {
        const Range taps = row_taps(y);
        const auto fold = [&](const Range& part) {
          w_.loop(0, count, vector_columns_, [&](Expr i) {
            w_.store(patch_, (y - top_) * row_stride_ + i, fold_rows(y, part, left_ + i));
          });
        };
        w_.either(
            down_.is_padded() ? equal(taps.size(), down_.taps) : Expr{},
            [&] { fold({w_.index(0), w_.index(down_.taps)}); }, [&] { fold(taps); });
      });
      return;
    }
    w_.loop(maximum(top_, 0), minimum(bottom, height_), 1, [&](Expr y) {
      w_.loop(0, count, vector_columns_, [&](Expr i) {
        w_.store(patch_, (y - top_) * row_stride_ + i * pixel_,
                 load_padded({image_, channel_, y, left_ + i}));
      });
    });
  }

  Expr input_row(Expr y, Operand tap) const {
    return y * down_.stride - down_.pad_before + w_.index(tap) * down_.dilation;
  }

  /// Those of an output row that see the input.
  Range row_taps(Expr y) const {
    const auto taps_before = [&](Operand row) {
      return minimum((maximum(row - input_row(y, 0), 0) + (down_.dilation - 1)) / down_.dilation,
                     down_.taps);
    };
    return down_.is_padded() ? Range{taps_before(0), taps_before(height_)}
                             : Range{w_.index(0), w_.index(down_.taps)};
  }

  /// A few taps whose number is known are unrolled.
  Expr fold_rows(Expr y, const Range& taps, Expr x) {
    constexpr int64_t most_unrolled = 8;
    return load_within(x, width_, identity(), [&](const Lanes& lanes) {
      const auto load = [&](Operand tap) {
        return input_.load({image_, channel_, input_row(y, tap), x}, lanes);
      };
      if (!w_.constant_of(taps.size()) || down_.taps > most_unrolled) {
        return w_.loop(taps.begin, taps.end, 1, {identity()}, [&](Expr tap, const Exprs& so_far) {
          return Exprs{fold_.add(so_far[0], load(tap), {})};
        })[0];
      }
      Expr result = load(0);
      for (int64_t tap = 1; tap < down_.taps; ++tap) {
        result = fold_.add(result, load(tap), {});
      }
      return result;
    });
  }

  Expr load_padded(const Exprs& at) {
    if (choice_.is_planar) {
      return load_within(at[3], width_, identity(),
                         [&](const Lanes& lanes) { return input_.load(at, lanes); });
    }
    return w_.if_else((at[3] >= 0) & (at[3] < width_),
                      [&] { return Exprs{input_.load(at, channel_lanes())}; },
                      [&] { return Exprs{identity()}; })[0];
  }

  Expr load_staged(Expr index) {
    const int count = w_.lanes();
    if (!choice_.is_planar || across_.stride == 1) {
      return w_.load(patch_, index, count);
    }
    const Expr offsets = w_.lane_index({ElementType::i32, count}) * across_.stride;
    if (across_.stride > 2) {
      return w_.gather(patch_, convert(offsets, ElementType::i64) + index);
    }
    std::vector<int64_t> even;
    for (int lane = 0; lane < count; ++lane) {
      even.push_back(2 * lane);
    }
    return shuffle(w_.load(patch_, index, count), w_.load(patch_, index + count, count), even);
  }

  /// `x` is its first column within the block.
  Exprs reduce_strip(Expr y, Expr x) {
    const Range taps = choice_.folds_rows ? Range{w_.index(0), w_.index(1)} : row_taps(y);
    const int64_t spacing = across_.stride * vector_columns_;
    const int64_t unrolled =
        std::min({across_.taps, w_.target().registers - choice_.strip - 2, int64_t{8}});
    const int64_t rest = across_.taps % unrolled;
    const Exprs initial(choice_.strip, identity());
    return w_.loop(taps.begin, taps.end, 1, initial, [&](Expr row, const Exprs& above) {
      const auto add_taps = [&](Expr first_tap, int64_t count, const Exprs& so_far) {
        const Expr column = x * across_.stride + first_tap * across_.dilation;
        const Expr first =
            ((choice_.folds_rows ? y : input_row(y, row)) - top_) * row_stride_ + column * pixel_;
        const auto add = [&] {
          Exprs weights;
          for (int64_t tap = 0; tap < count; ++tap) {
            weights.push_back(
                filters_.load(channel_, row * across_.taps + first_tap + tap, pixel_));
          }
          Exprs sums = so_far;
          add_strip_taps(
              fold_, weights, spacing,
              [&](int64_t distance) { return load_staged(first + distance * pixel_); }, sums);
          return sums;
        };
        if (unrolled == across_.taps) {
          return add();
        }
        // On a small map, many taps of a wide window see nothing but padding.
        const int64_t reach = choice_.strip * spacing + (count - 1) * across_.dilation;
        return w_.if_else((left_ + column < width_) & (left_ + column + reach > 0), add,
                          [&] { return so_far; });
      };
      const Exprs sums =
          w_.loop(0, across_.taps - rest, unrolled, above,
                  [&](Expr tap, const Exprs& so_far) { return add_taps(tap, unrolled, so_far); });
      return rest > 0 ? add_taps(w_.index(across_.taps - rest), rest, sums) : sums;
    });
  }

  Writer& w_;
  const WindowFold& fold_;
  const StagedWindowChoice& choice_;
  const Filters& filters_;
  graph::WindowAxis down_;
  graph::WindowAxis across_;
  /// The elements of a staged pixel, and the pixels of a vector.
  int pixel_;
  int vector_columns_;
  PortAccess input_;
  PortAccess output_;
  // Of the input.
  Expr height_;
  Expr width_;

  Expr image_;
  Expr channel_;
  /// None if they fill every vector.
  Expr channels_;
  Range columns_;
  Expr patch_;
  Expr row_stride_;
  /// The coordinates of the patch's first element. Folded rows count as the output's do.
  Expr top_;
  Expr left_;
};

} // namespace

void emit_staged_window(Writer& writer, WindowFold fold, const StagedWindowChoice& choice,
                        const Filters& filters) {
  if (choice.is_transposed) {
    transpose(fold.input.storages() + fold.output.storages(), {0, 1, 3, 2});
    std::swap(fold.window[0], fold.window[1]);
  }
  StagedWindowGenerator(writer, fold, choice, filters).emit();
}

void emit_staged_depthwise(Writer& writer, const Problem& problem,
                           const StagedWindowChoice& choice) {
  emit_staged_window(writer, depthwise_fold(problem), choice, depthwise_filters(writer, problem));
}

} // namespace sennit::cpu
