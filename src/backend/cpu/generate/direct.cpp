// One task:
//
//   stage the patch of the input, and list the block's pixels
//   for paired products: gather and scale a row of inputs for each pixel
//   for each panel of outputs:
//     for each chunk of the reduction:
//       for each tile of pixels:
//         for each run of the chunk: accumulate in registers
//         after the last chunk: mend what paired or narrow sums got wrong; apply the epilogue
#include "backend/cpu/generate/direct.hpp"

#include "backend/cpu/generate/packing.hpp"
#include "backend/cpu/generate/panel.hpp"
#include "backend/cpu/generate/patch.hpp"

#include "backend/cpu/generate/compressed.hpp"
#include "backend/cpu/generate/narrow_sums.hpp"
#include "backend/cpu/generate/tile.hpp"

namespace sennit::cpu {
namespace {

/// What the list of pixels holds for each.
enum PixelField : std::uint8_t { patch_index, output_row, output_column, pixel_fields };

/// Whether the output lies along its columns, so that the sums are transposed before the epilogue.
bool is_transposed(const Problem& problem, int lanes) {
  return is_planar(problem.output.storage) && problem.columns().nominal() >= lanes / 2;
}

class DirectGenerator {
public:
  DirectGenerator(Writer& writer, const Problem& problem, const DirectChoice& choice,
                  const DirectTask& task)
      : w_(writer), problem_(problem), choice_(choice), tile_(choice.tile),
        steps_(channel_words(problem, tile_) * problem.taps()),
        runs_(tile_.arithmetic.is_paired ? divide_up(steps_, choice.run_length)
                                         : steps_ / choice.run_length),
        most_pixels_(round_up(choice.block_rows * choice.block_columns, tile_.rows)),
        is_transposed_(is_transposed(problem, writer.lanes())), panels_(task.panels),
        block_(task.block), output_(task.output), outputs_(writer.argument(problem.outputs())),
        panel_count_(writer.argument(panels())), run_count_(writer.count(runs_)),
        // Unrolling a lone run would spare one loop, and spill sums.
        run_length_(writer.count(choice.run_length, runs_ > 1 ? longest_unrolled_run : 1)),
        chunk_runs_(is_chunked() ? writer.argument(choice.runs_per_chunk) : run_count_) {}

  void emit() {
    patch_ = prepare_patch(w_, problem_, choice_, block_);
    if (tile_.arithmetic.is_paired) {
      pair_rows();
    }
    offset_of_ = patch_.run_locator(w_, runs_);
    list_pixels();
    sums_ = w_.scratch(sum_type(tile_),
                       (keeps_all_sums() ? most_pixels_ + w_.lanes() : tile_.rows) * tile_.width());
    bind_weights();
    if (tile_.arithmetic.has_narrow_sums && !choice_.has_small_weights) {
      narrow_.emplace(w_, tile_,
                      NarrowSums::Inputs{patch_.words, pixel_count_,
                                         [&](Expr pixel) { return field(pixel, patch_index); },
                                         run_count_, run_length_, offset_of_,
                                         !choice_.run_length.is_always_multiple_of(w_.lanes()),
                                         steps_ * most_pixels_, most_pixels_});
    }
    if (is_integer(sum_type(tile_))) {
      corrections_ = w_.packed(
          recipe(pack_corrections, problem_.groups, tile_, staged_zero_point(problem_, tile_)),
          ElementType::i32);
    }
    const Expr tiles = unsigned_divide(pixel_count_ + (tile_.rows - 1), w_.index(tile_.rows));
    pace_ = prefetch_pace(tile_, tiles);

    w_.loop_over(panels_, [&](Expr panel) {
      const Expr first_weight = compressed_ ? Expr{} : prepare_panel(panel);
      const auto emit_chunk = [&](const Range& runs) {
        const Expr panel_index = compressed_ ? expand_chunk(panel, runs) : first_weight;
        w_.loop(0, tiles, 1, [&](Expr tile) { emit_tile(panel, panel_index, runs, tile); });
      };
      if (is_chunked()) {
        w_.loop(0, run_count_, chunk_runs_,
                [&](Expr first) { emit_chunk({first, minimum(first + chunk_runs_, run_count_)}); });
      } else {
        emit_chunk({w_.index(0), run_count_});
      }
      if (is_transposed_) {
        emit_transposed_epilogue(panel);
      }
    });
  }

private:
  Size panels() const { return divide_up(problem_.outputs(), tile_.width()); }
  bool is_unrolled() const {
    return !choice_.run_length.is_open() && choice_.run_length <= longest_unrolled_run;
  }
  /// As in a 3x3 layer on a colour image. Its runs are too short to repay a loop, so all are
  /// unrolled, with their offsets in the code.
  bool has_few_steps() const {
    constexpr int64_t most_steps = 27;
    return choice_.staging == Staging::planar && !paired_ && runs_ > 1 && is_unrolled() &&
           !steps_.is_open() && steps_ <= most_steps;
  }
  bool keeps_all_sums() const { return is_chunked() || is_transposed_; }
  bool is_chunked() const { return choice_.runs_per_chunk < runs_; }

  /// Replaces the patch by the rows that paired products read.
  void pair_rows() {
    const PairedLayout layout = paired_layout(problem_.weights_shape(), choice_);
    weights_ = w_.packed(fast_recipe(choice_), ElementType::f32);
    paired_.emplace(w_, tile_, layout, weights_, most_pixels_);
    patch_ = gather_rows(w_, *paired_, patch_, layout, choice_, block_);
  }

  void bind_weights() {
    if (paired_) {
      return;
    }
    if (const std::optional<Compression>& compression = choice_.compression) {
      compressed_.emplace(w_, problem_, tile_, *compression);
      if (compression->rounds_input()) {
        compressed_->round_input(patch_.words, pixel_count_, most_pixels_,
                                 [&](Expr pixel) { return field(pixel, patch_index); });
      } else if (compression->expands_first) {
        weights_ = w_.scratch(ElementType::f32,
                              choice_.runs_per_chunk * choice_.run_length * tile_.width());
      }
    } else if (problem_.constant_weights) {
      weights_ =
          w_.packed(recipe(pack_direct, problem_.groups, tile_, choice_.staging), word_type(tile_));
    } else if (choice_.reads_weights_in_place) {
      weights_ =
          weights_in_place_.emplace(w_, problem_.weights, Walk{problem_.channel_axis()}).buffer();
      weight_stride_ =
          w_.argument(problem_.weights.pieces[0].view.step(problem_.channel_axis() + 1));
    } else {
      weights_ = w_.scratch(ElementType::f32, round_up(steps_, w_.lanes()) * tile_.width());
    }
  }

  /// With a list, a tile may span rows, so that narrow maps fill their tiles too.
  void list_pixels() {
    pixels_ = w_.scratch(ElementType::i64, (most_pixels_ + tile_.rows) * pixel_fields);
    pixel_count_ = block_.rows.size() * block_.columns.size();
    w_.loop_over(block_.rows, [&](Expr row) {
      const Expr shift = (row - block_.rows.begin) * block_.columns.size() - block_.columns.begin;
      w_.loop_over(block_.columns, [&](Expr column) {
        const Expr entry = (shift + column) * int{pixel_fields};
        w_.store(pixels_, entry + int{patch_index}, patch_.pixel_index(row, column));
        w_.store(pixels_, entry + int{output_row}, row);
        w_.store(pixels_, entry + int{output_column}, column);
      });
    });
    // The spare rows of the last tile compute the first pixel again, and are not stored.
    const Expr first = field(w_.index(0), patch_index);
    for (int spare = 0; spare < tile_.rows - 1; ++spare) {
      w_.store(pixels_, (pixel_count_ + spare) * int{pixel_fields} + int{patch_index}, first);
    }
  }

  Expr field(Expr pixel, PixelField which) {
    return w_.load(pixels_, pixel * int{pixel_fields} + int{which});
  }

  /// The outputs of the group that a panel holds.
  Range outputs_of(Expr panel) {
    const Expr first = panel * tile_.width();
    const bool is_full = problem_.outputs().is_always_multiple_of(tile_.width());
    return {w_.index(0),
            is_full ? w_.index(tile_.width()) : minimum(outputs_ - first, tile_.width())};
  }

  /// Returns the index of the panel's first weight.
  Expr prepare_panel(Expr panel) {
    if (problem_.constant_weights) {
      return (block_.group * panel_count_ + panel) * (run_count_ * run_length_ * tile_.width());
    }
    const Expr first = block_.group * outputs_ + panel * tile_.width();
    if (weights_in_place_) {
      return weights_in_place_->index(
          joined(block_.batch, {first, w_.index(0), w_.index(0), w_.index(0)}));
    }
    const size_t axis = problem_.channel_axis();
    const int64_t taps = problem_.taps();
    const auto locate = [&](Expr output, Expr step) {
      const bool taps_first = choice_.staging == Staging::planar || taps == 1;
      const Expr channel = taps_first ? step / taps : step % problem_.channels();
      const Expr tap = taps_first ? step - channel * taps : step / problem_.channels();
      const int64_t columns = problem_.window[1].taps;
      return joined(block_.batch, {output, channel, tap / columns, tap % columns});
    };
    PanelSource(w_, problem_.weights, axis, taps == 1 ? std::optional(axis + 1) : std::nullopt)
        .stage({first, first + outputs_of(panel).end}, outputs_are_aligned(), w_.argument(steps_),
               locate, weights_, w_.index(0), tile_.width());
    return w_.index(0);
  }

  Range steps_of(const Range& runs) const {
    return {runs.begin * run_length_, runs.end * run_length_};
  }

  /// Returns the index that the panel's first weight would have.
  Expr expand_chunk(Expr panel, const Range& runs) {
    if (compressed_ && weights_) {
      compressed_->expand(panel, steps_of(runs), weights_);
    }
    return steps_of(runs).begin * -tile_.width();
  }

  bool is_ragged() const { return !problem_.outputs().is_always_multiple_of(w_.lanes()); }
  bool outputs_are_aligned() const { return problem_.groups == 1 || !is_ragged(); }

  Exprs first_sums(Expr panel, Expr first_pixel) {
    if (paired_) {
      return paired_->first_sums(panel, first_pixel);
    }
    const Expr index = (block_.group * panel_count_ + panel) * tile_.width();
    return corrections_ ? load_sums(w_, tile_, corrections_, index, 0) : zero_sums(w_, tile_);
  }

  Exprs patch_indices(Expr first_pixel) {
    Exprs indices;
    for (int row = 0; row < tile_.rows; ++row) {
      indices.push_back(row > 0 && patch_.pixel_step ? indices[0] + row * *patch_.pixel_step
                                                     : field(first_pixel + row, patch_index));
    }
    return indices;
  }

  Exprs add_runs(Expr panel, Expr panel_index, const Range& runs, Expr tile, const Exprs& initial,
                 int narrow_terms) {
    const Exprs pixels = patch_indices(tile * tile_.rows);
    const Expr length =
        paired_
            ? select(paired_->has_row(true, panel, tile * tile_.rows, pixel_count_), run_length_, 0)
            : run_length_;
    if (compressed_ && !weights_) {
      return choice_.compression && choice_.compression->rounds_input()
                 ? compressed_->accumulate_rounded(panel, steps_of(runs), tile, initial)
                 : compressed_->accumulate(panel, steps_of(runs), patch_.words, pixels, initial);
    }
    const Expr run_words =
        weight_stride_ ? run_length_ * weight_stride_ : run_length_ * tile_.width();
    const WeightPrefetch share = next_chunk_share(tile_, panel_index + runs.begin * run_words,
                                                  chunk_runs_ * run_length_, tile, pace_);
    // Later panels find the input in cache, where rows a page apart would only evict each other.
    const Expr lookahead =
        patch_.next_tile ? select(equal(panel, panels_.begin), patch_.next_tile, 0) : Expr{};
    const auto add_run = [&](Expr run, Operand offset, const Exprs& so_far) {
      TileRun operands{length,        patch_.words, pixels,
                       patch_.stride, weights_,     panel_index + run * run_words};
      operands.is_even = choice_.run_length.is_always_multiple_of(2);
      operands.input_lookahead = lookahead;
      operands.weight_stride = weight_stride_;
      if (!is_unrolled()) {
        operands.summation = problem_.summation();
        operands.most_steps = choice_.run_length;
      }
      for (Expr& row : operands.rows) {
        row = row + offset;
      }
      if (problem_.constant_weights && !compressed_ && !is_unrolled()) {
        operands.prefetch = share.after((run - runs.begin) * run_length_);
      }
      operands.narrow_terms = narrow_terms;
      return accumulate(w_, tile_, operands, so_far);
    };
    if (has_few_steps()) {
      Exprs sums = initial;
      for (int64_t run = 0; run < runs_; ++run) {
        sums = add_run(w_.index(run), patch_.run_offset(run), sums);
      }
      return sums;
    }
    return problem_.summation().loop(
        runs.begin, runs.end, 1, choice_.runs_per_chunk, initial,
        [&](Expr run, const Exprs& so_far) { return add_run(run, offset_of_(run), so_far); });
  }

  void emit_tile(Expr panel, Expr panel_index, const Range& runs, Expr tile) {
    const Expr first_pixel = tile * tile_.rows;
    const Expr sums_index = keeps_all_sums() ? first_pixel * tile_.width() : w_.index(0);
    const Exprs initial = w_.if_else(
        runs.begin > 0, [&] { return load_sums(w_, tile_, sums_, sums_index, tile_.width()); },
        [&] { return first_sums(panel, first_pixel); });
    if (patch_.prefetch_next) {
      w_.if_then(equal(panel, panels_.begin) & equal(runs.begin, 0), [&] {
        patch_.prefetch_next(field(first_pixel, output_row), field(first_pixel, output_column));
      });
    }

    const auto add_all = [&](int narrow_terms) {
      return add_runs(panel, panel_index, runs, tile, initial, narrow_terms);
    };
    Exprs sums = narrow_ ? narrow_->with_terms(add_all) : add_all(2);
    const Expr is_last =
        is_chunked() ? equal(runs.end, run_count_) : w_.as(kernel::condition_type, 1);
    if (paired_) {
      sums = w_.if_else(
          is_last, [&] { return paired_->finish_sums(panel, first_pixel, sums); },
          [&] { return sums; });
    }

    // Through memory, the epilogue is emitted once rather than once for each register.
    store_sums(w_, tile_, sums_, sums_index, tile_.width(), sums);
    if (narrow_) {
      w_.if_then(is_last, [&] { narrow_->mend(tile, weights_, panel_index, sums_, sums_index); });
    }
    if (paired_) {
      w_.if_then(is_last & paired_->has_row(false, panel, first_pixel, pixel_count_), [&] {
        const TileRun whole{run_count_ * run_length_,
                            patch_.words,
                            patch_indices(first_pixel),
                            1,
                            weights_,
                            panel_index};
        paired_->redo_untrusted(panel, first_pixel, whole, sums_, sums_index, tile_.width());
      });
    }
    if (!is_transposed_) {
      w_.if_then(is_last, [&] { emit_epilogue(panel, first_pixel, sums_index); });
      return;
    }
    const Expr y = field(first_pixel, output_row);
    const Expr x = field(first_pixel, output_column);
    w_.loop_over(outputs_of(panel), [&](Expr output) {
      output_.prefetch(
          joined(block_.batch, {block_.group * outputs_ + panel * tile_.width() + output, y, x}),
          1);
    });
  }

  void emit_transposed_epilogue(Expr panel) {
    const int side = w_.lanes();
    const Expr square = w_.scratch(sum_type(tile_), side * side);
    const Expr first_output = block_.group * outputs_ + panel * tile_.width();
    const Expr outputs = outputs_of(panel).end;
    w_.loop_over(block_.rows, [&](Expr y) {
      w_.loop(0, outputs, side, [&](Expr output) {
        for_lanes(w_, block_.columns, side, true, [&](Expr x, Lanes lanes) {
          lanes.aligned = false;
          const Expr pixel =
              (y - block_.rows.begin) * block_.columns.size() + x - block_.columns.begin;
          store_transposed(w_, square, w_.index(0), side, [&](int lane) {
            return w_.load(sums_, (pixel + lane) * tile_.width() + output, side);
          });

          w_.loop(0, minimum(outputs - output, side), 1, [&](Expr i) {
            const Exprs at = joined(block_.batch, {first_output + output + i, y, x});
            output_.store(at, lanes, w_.load(square, i * side, side));
          });
        });
      });
    });
  }

  /// The coordinates of one of the panel's outputs at a pixel.
  Exprs output_at(Expr panel, Operand output, Expr pixel) {
    return joined(block_.batch, {block_.group * outputs_ + panel * tile_.width() + output,
                                 field(pixel, output_row), field(pixel, output_column)});
  }

  Exprs in_next_tile(Exprs at) const {
    at.back() = at.back() + tile_.rows;
    return at;
  }

  void emit_epilogue(Expr panel, Expr first_pixel, Expr sums_index) {
    const Expr rows = minimum(pixel_count_ - first_pixel, tile_.rows);
    if (has_short_epilogue()) {
      emit_epilogue_by_rows(panel, first_pixel, rows, sums_index);
      return;
    }
    for_lanes(w_, outputs_of(panel), epilogue_lanes(tile_, problem_.outputs()), is_ragged(),
              [&](Expr output, Lanes lanes) {
                lanes.aligned = outputs_are_aligned();
                const Exprs shared =
                    output_.load_shared(output_at(panel, output, first_pixel), lanes);
                w_.loop(0, rows, 1, [&](Expr row) {
                  const Expr sum =
                      w_.load(sums_, sums_index + row * tile_.width() + output, lanes.count);
                  const Exprs at = output_at(panel, output, first_pixel + row);
                  output_.prefetch(in_next_tile(at), lanes.count);
                  output_.store(at, lanes, sum, shared);
                });
              });
  }

  /// The vectors of a row share the work of finding their pixel.
  void emit_epilogue_by_rows(Expr panel, Expr first_pixel, Expr rows, Expr sums_index) {
    // Bytes are packed faster from two narrow vectors at once.
    Lanes lanes{problem_.is_integer() ? epilogue_lanes(tile_, problem_.outputs()) : w_.lanes()};
    lanes.aligned = outputs_are_aligned();
    const int64_t vectors = tile_.width() / lanes.count;
    std::vector<Exprs> shared;
    for (int v = 0; v < vectors; ++v) {
      shared.push_back(output_.load_shared(output_at(panel, v * lanes.count, first_pixel), lanes));
    }
    w_.loop(0, rows, 1, [&](Expr row) {
      Exprs at = output_at(panel, 0, first_pixel + row);
      output_.prefetch(in_next_tile(at), tile_.width());
      for (int v = 0; v < vectors; ++v) {
        const Expr index = sums_index + row * tile_.width() + v * lanes.count;
        output_.store(at, lanes, w_.load(sums_, index, lanes.count), shared[v]);
        at[problem_.channel_axis()] = at[problem_.channel_axis()] + lanes.count;
      }
    });
  }

  /// Short enough to be emitted for each vector of a row. After integer products, which take a
  /// quarter of the time, a longer one repays that if its vectors are wide.
  bool has_short_epilogue() const {
    const size_t most_values = problem_.is_integer() && w_.lanes() >= words_per_line ? 64 : 24;
    const kernel::SharedFunction& function = problem_.output.function;
    return problem_.outputs().is_always_multiple_of(tile_.width()) &&
           (!function || function->types.size() <= most_values);
  }

  Writer& w_;
  const Problem& problem_;
  const DirectChoice& choice_;
  Tile tile_;

  Size steps_;
  Size runs_;
  int64_t most_pixels_;
  bool is_transposed_;
  Range panels_;
  Block block_;
  const PortAccess& output_;
  Expr outputs_;
  Expr panel_count_;
  Expr run_count_;
  Expr run_length_;
  Expr chunk_runs_;

  Patch patch_;
  std::function<Expr(Expr run)> offset_of_;
  Expr pixels_;
  Expr pixel_count_;
  /// None if compressed weights are expanded in registers.
  Expr weights_;
  std::optional<CompressedWeights> compressed_;
  std::optional<PairedProduct> paired_;
  std::optional<NarrowSums> narrow_;
  std::optional<Access> weights_in_place_;
  Expr weight_stride_;
  Expr pace_;
  /// For integers: what the zero point adds to each output, negated.
  Expr corrections_;
  Expr sums_;
};

} // namespace

void emit_direct_task(Writer& writer, const Problem& problem, const DirectChoice& choice,
                      const DirectTask& task) {
  DirectGenerator(writer, problem, choice, task).emit();
}

void emit_direct(Writer& writer, const Problem& problem, const DirectChoice& choice) {
  // Neighbouring tasks share their pixels if they differ in panels, and else their weights.
  const Range panels =
      writer.share(divide_up(problem.outputs(), choice.tile.width()), choice.panel_parts);
  const Block block = take_block(writer, problem, choice, choice.tile.rows);
  const Walk walk{is_transposed(problem, writer.lanes()) ? problem.column_axis()
                                                         : problem.channel_axis()};
  emit_direct_task(writer, problem, choice, {panels, block, {writer, problem.output, walk}});
}

} // namespace sennit::cpu
