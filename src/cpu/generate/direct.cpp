// One task:
//
//   stage the patch of the input, and list the block's pixels
//   for each panel of outputs:
//     for each chunk of the reduction:
//       for each tile of pixels:
//         for each run of the chunk: accumulate in registers
//         after the last chunk: apply the epilogue, and store
#include "cpu/generate/direct.hpp"

#include "cpu/generate/packing.hpp"
#include "cpu/generate/patch.hpp"
#include "cpu/generate/square.hpp"
#include "cpu/generate/tile.hpp"

namespace sennit::cpu {
namespace {

/// What the list of pixels holds for each.
enum PixelField : std::uint8_t { patch_index, output_row, output_column, pixel_fields };

class DirectGenerator {
public:
  DirectGenerator(Writer& writer, const Problem& problem, const DirectChoice& choice)
      : w_(writer), problem_(problem), choice_(choice), tile_(choice.tile),
        panel_count_(divide_up(problem.outputs(), tile_.width())),
        steps_(channel_words(problem, tile_) * problem.taps()), runs_(steps_ / choice.run_length),
        most_pixels_(round_up(choice.block_rows * choice.block_columns, tile_.rows)),
        output_(writer, problem.output, {problem.channel_axis(), problem.column_axis()}) {}

  void emit() {
    const Range panels = take_task();
    patch_ = prepare_patch(w_, problem_, choice_, block_);
    run_offsets_ = runs_ > 1 ? w_.table(patch_.run_offsets) : Expr{};
    list_pixels();
    sums_ =
        w_.scratch(ElementType::f32, (is_chunked() ? most_pixels_ : tile_.rows) * tile_.width());
    weights_ = problem_.constant_weights
                   ? w_.packed(pack_direct(*problem_.constant_weights, problem_.groups, tile_,
                                           choice_.staging),
                               word_type(tile_))
                   : w_.scratch(ElementType::f32, round_up(steps_, w_.lanes()) * tile_.width());
    const Expr tiles = unsigned_divide(pixel_count_ + (tile_.rows - 1), w_.index(tile_.rows));

    w_.loop_over(panels, [&](Expr panel) {
      const Expr panel_index = prepare_panel(panel);
      w_.loop(0, runs_, choice_.runs_per_chunk, [&](Expr first_run) {
        const Range runs{first_run, minimum(first_run + choice_.runs_per_chunk, runs_)};
        w_.loop(0, tiles, 1, [&](Expr tile) { emit_tile(panel, panel_index, runs, tile); });
      });
    });
  }

private:
  bool is_chunked() const { return choice_.runs_per_chunk < runs_; }

  /// Neighbouring tasks share their pixels if they differ in panels, and else their weights.
  Range take_task() {
    const Range panels = w_.share(panel_count_, choice_.panel_parts);
    block_.columns = w_.share(problem_.columns(), choice_.column_parts, tile_.rows);
    block_.rows = w_.share(problem_.rows(), choice_.row_parts);
    block_.group = problem_.groups > 1 ? w_.each(problem_.groups) : w_.index(0);
    const Shape batch = problem_.batch();
    block_.batch.resize(batch.size());
    for (size_t axis = batch.size(); axis-- > 0;) {
      block_.batch[axis] = w_.each(batch[axis]);
    }
    return panels;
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
    const bool is_full = problem_.outputs() % tile_.width() == 0;
    return {w_.index(0), is_full ? w_.index(tile_.width())
                                 : minimum(w_.argument(problem_.outputs()) - first, tile_.width())};
  }

  /// Returns the index of the panel's first weight.
  Expr prepare_panel(Expr panel) {
    if (problem_.constant_weights) {
      return (block_.group * panel_count_ + panel) * (steps_ * tile_.width());
    }
    const size_t output_axis = problem_.channel_axis();
    const Expr first = block_.group * problem_.outputs() + panel * tile_.width();
    const Expr count = outputs_of(panel).end;
    if (problem_.taps() == 1 && is_contiguous(problem_.weights, output_axis + 1)) {
      stage_turned_weights(first, count);
    } else {
      stage_weights(first, count);
    }
    return w_.index(0);
  }

  void stage_weights(Expr first, Expr count) {
    const Access weights(w_, problem_.weights, {problem_.channel_axis()});
    const bool is_planar = choice_.staging == Staging::planar;
    const int64_t columns = problem_.window[1].taps;
    w_.loop(0, steps_, 1, [&](Expr step) {
      const Expr channel = is_planar ? step / problem_.taps() : step % problem_.channels();
      const Expr tap = is_planar ? step % problem_.taps() : step / problem_.channels();
      for_lanes(w_, {w_.index(0), count}, w_.lanes(), is_ragged(), [&](Expr output, Lanes lanes) {
        lanes.aligned = outputs_are_aligned();
        const Exprs at =
            extended(block_.batch, {first + output, channel, tap / columns, tap % columns});
        w_.store(weights_, step * tile_.width() + output,
                 convert(splat(weights.load(at, lanes), lanes.count), ElementType::f32));
      });
    });
  }

  /// For weights that lie along the reduction, as attention's keys do.
  void stage_turned_weights(Expr first, Expr count) {
    const Access weights(w_, problem_.weights, {problem_.channel_axis() + 1});
    const Expr zero = w_.index(0);
    w_.loop(0, count, w_.lanes(), [&](Expr output) {
      for_lanes(w_, steps_, [&](Expr step, const Lanes& lanes) {
        store_turned(w_, weights_, step * tile_.width() + output, tile_.width(), [&](int lane) {
          const Expr which = first + minimum(output + lane, count - 1);
          return convert(weights.load(extended(block_.batch, {which, step, zero, zero}), lanes),
                         ElementType::f32);
        });
      });
    });
  }

  bool is_ragged() const { return problem_.outputs() % w_.lanes() != 0; }
  bool outputs_are_aligned() const { return problem_.groups == 1 || !is_ragged(); }

  void emit_tile(Expr panel, Expr panel_index, const Range& runs, Expr tile) {
    const Expr first_pixel = tile * tile_.rows;
    const Expr sums_index = is_chunked() ? first_pixel * tile_.width() : w_.index(0);
    const Exprs initial = w_.if_else(
        runs.begin > 0, [&] { return load_sums(w_, tile_, sums_, sums_index, tile_.width()); },
        [&] { return zero_sums(w_, tile_); });

    const int64_t run_words = choice_.run_length * tile_.width();
    const int64_t chunk_steps = choice_.runs_per_chunk * choice_.run_length;
    const Expr share =
        next_chunk_share(tile_, panel_index + runs.begin * run_words, tile, chunk_steps);
    Exprs pixels;
    for (int row = 0; row < tile_.rows; ++row) {
      pixels.push_back(field(first_pixel + row, patch_index));
    }
    const Exprs sums =
        w_.loop(runs.begin, runs.end, 1, initial, [&](Expr run, const Exprs& so_far) {
          TileRun operands{choice_.run_length, patch_.words, pixels,
                           patch_.stride,      weights_,     panel_index + run * run_words};
          for (Expr& row : operands.rows) {
            row = run_offsets_ ? row + w_.load(run_offsets_, run) : row;
          }
          if (problem_.constant_weights &&
              panel_count_ * problem_.groups * runs_ > choice_.runs_per_chunk) {
            operands.prefetch_index =
                share + (run - runs.begin) * (choice_.run_length * words_per_line);
          }
          return accumulate(w_, tile_, operands, so_far);
        });

    // Through memory, the epilogue is emitted once rather than once for each register.
    store_sums(w_, tile_, sums_, sums_index, tile_.width(), sums);
    w_.if_then(equal(runs.end, runs_), [&] { emit_epilogue(panel, first_pixel, sums_index); });
  }

  void emit_epilogue(Expr panel, Expr first_pixel, Expr sums_index) {
    const Expr first_output = block_.group * problem_.outputs() + panel * tile_.width();
    const Range outputs = outputs_of(panel);
    w_.loop(0, minimum(pixel_count_ - first_pixel, tile_.rows), 1, [&](Expr row) {
      const Expr y = field(first_pixel + row, output_row);
      const Expr x = field(first_pixel + row, output_column);
      for_lanes(w_, outputs, w_.lanes(), is_ragged(), [&](Expr output, Lanes lanes) {
        lanes.aligned = outputs_are_aligned();
        output_.store(extended(block_.batch, {first_output + output, y, x}), lanes,
                      w_.load(sums_, sums_index + row * tile_.width() + output, lanes.count));
      });
    });
  }

  Writer& w_;
  const Problem& problem_;
  const DirectChoice& choice_;
  Tile tile_;
  int64_t panel_count_;
  int64_t steps_;
  int64_t runs_;
  int64_t most_pixels_;
  PortAccess output_;

  Block block_;
  Patch patch_;
  Expr run_offsets_;
  Expr pixels_;
  Expr pixel_count_;
  Expr weights_;
  Expr sums_;
};

} // namespace

void emit_direct(Writer& writer, const Problem& problem, const DirectChoice& choice) {
  DirectGenerator(writer, problem, choice).emit();
}

} // namespace sennit::cpu
