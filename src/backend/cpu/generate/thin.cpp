#include "backend/cpu/generate/thin.hpp"

#include "backend/cpu/generate/packing.hpp"
#include "backend/cpu/generate/patch.hpp"
#include "backend/cpu/generate/tile.hpp"

namespace sennit::cpu {

void emit_thin(Writer& w, const Problem& problem, const DirectChoice& choice) {
  const Tile& tile = choice.tile;
  const Block block = take_block(w, problem, choice, tile.width());
  const Patch patch = prepare_patch(w, problem, choice, block);
  const int64_t step_count = problem.channels() * problem.taps();
  const bool is_one_run = problem.taps() == 1 && !problem.summation().is_long();
  const Expr offsets = is_one_run ? Expr{} : w.table(step_count, patch.run_offset);
  const Expr steps = w.argument(step_count);
  const Tile panel{1, 1, tile.rows};
  const Expr outputs = w.count(problem.outputs(), tile.rows);
  const Expr padded_outputs = w.count(round_up(problem.outputs(), tile.rows), tile.rows);
  const Expr weights =
      w.packed(recipe(pack_direct, problem.groups, panel, Staging::planar), ElementType::f32);
  const Expr results = w.scratch(ElementType::f32, tile.rows * tile.width());
  const PortAccess output(w, problem.output, {problem.column_axis()});

  const auto emit_tile = [&](Expr first, Expr y, Expr x) {
    // The weights are what is broadcast, and the patch gives the vectors.
    const auto add_run = [&](Expr step, Expr length, Expr offset, const Exprs& so_far) {
      TileRun run{length, weights, {}, tile.rows, patch.words, patch.pixel_index(y, x) + offset};
      run.weight_stride = w.index(patch.stride);
      for (int row = 0; row < tile.rows; ++row) {
        run.rows.push_back((block.group * padded_outputs + first) * steps + step * tile.rows + row);
      }
      return accumulate(w, tile, run, so_far);
    };
    const Exprs sums =
        is_one_run
            ? add_run(w.index(0), steps, w.index(0), zero_sums(w, tile))
            : problem.summation().loop(
                  0, steps, 1, step_count, zero_sums(w, tile), [&](Expr step, const Exprs& so_far) {
                    return add_run(step, w.index(1), w.load(offsets, step), so_far);
                  });
    store_sums(w, tile, results, w.index(0), tile.width(), sums);

    const Range columns{w.index(0), minimum(block.columns.end - x, tile.width())};
    w.loop(0, minimum(outputs - first, tile.rows), 1, [&](Expr row) {
      for_lanes(w, columns, w.lanes(), true, [&](Expr column, const Lanes& lanes) {
        output.store(joined(block.batch, {block.group * outputs + first + row, y, x + column}),
                     lanes, w.load(results, row * tile.width() + column, lanes.count));
      });
    });
  };
  w.loop_over(block.rows, [&](Expr y) {
    w.loop(0, outputs, tile.rows, [&](Expr first) {
      w.loop(block.columns.begin, block.columns.end, tile.width(),
             [&](Expr x) { emit_tile(first, y, x); });
    });
  });
}

} // namespace sennit::cpu
