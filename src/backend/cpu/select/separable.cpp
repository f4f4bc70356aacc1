#include "backend/cpu/select/separable.hpp"

#include "backend/cpu/select/parts.hpp"
#include "backend/cpu/select/window.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::cpu {
namespace {

constexpr int64_t widest_block = 128;
constexpr int64_t tallest_block = 64;

// Costs, where a vector multiply-add takes 1.
constexpr double task_cost = 600;
constexpr double pixel_cost = 8;
constexpr double epilogue_cost = 6;
/// For each vector of the output, if the next step will read it on another core.
constexpr double crossing_cost = 6;

/// The inputs that a block of that many outputs sees.
int64_t seen_extent(const graph::WindowAxis& axis, int64_t outputs, Size inputs) {
  const int64_t extent = patch_extent(axis, outputs);
  return inputs.is_open() ? extent : std::min<int64_t>(extent, inputs);
}

} // namespace

SeparableChoice choose_separable(const backend::SeparableProblem& problem,
                                 const Settings& settings) {
  const auto& [first, second] = problem;
  SeparableChoice best{choose_direct_tile(first, settings, {})};
  DirectChoice& pointwise = best.pointwise;
  const Tile& tile = pointwise.tile;
  const int64_t strip = choose_strip(second.window[1], second.columns());
  const Parts columns =
      spread_parts(second.columns(), strip, divide_up(second.columns().typical(), widest_block), 0);
  best.column_parts = columns.count;
  pointwise.block_columns = seen_extent(second.window[1], columns.longest, first.columns());

  const int64_t height = second.rows().typical();
  const int64_t panels = divide_up(first.outputs(), tile.width());
  const int64_t planes =
      first.batch()[0].typical() * divide_up(second.columns().typical(), columns.longest);
  const auto estimate = [&](int64_t row_parts, int64_t panel_parts) {
    const int64_t rows = divide_up(height, row_parts);
    const double seen_rows =
        static_cast<double>(std::min(patch_extent(second.window[0], rows), first.rows().typical()));
    const double inputs = seen_rows * static_cast<double>(pointwise.block_columns);
    const auto own = static_cast<double>(divide_up(panels, panel_parts));
    const double vectors = own * tile.vectors;
    const bool crosses = planes * row_parts % settings.threads != 0;
    const double task =
        task_cost +
        inputs *
            (pixel_cost + vectors * epilogue_cost +
             own * static_cast<double>(first.channels().nominal()) * tile.step_cost() / tile.rows) +
        static_cast<double>(rows * columns.longest) * vectors *
            (static_cast<double>(second.taps()) + epilogue_cost + (crosses ? crossing_cost : 0));
    // The maps between the two layers may take half of the cache.
    const double held_bytes = inputs * vectors * tile.lanes * 4;
    const double overflow =
        2 * held_bytes / static_cast<double>(settings.target.private_cache_bytes);
    return task * settings.rounds(planes * row_parts * panel_parts) * std::max(overflow, 1.0);
  };
  double least = HUGE_VAL;
  int64_t row_parts = 1;
  for (int64_t rows = std::min(height, tallest_block); rows > 0; --rows) {
    for (int64_t each = std::min<int64_t>(panels, 64); each > 0; --each) {
      const int64_t down = divide_up(height, rows);
      const int64_t across = divide_up(panels, each);
      if (const double time = estimate(down, across); time < least) {
        least = time;
        row_parts = down;
        pointwise.panel_parts = across;
      }
    }
  }
  const Parts rows = spread_parts(second.rows(), 1, row_parts, 0);
  best.row_parts = rows.count;
  pointwise.block_rows = seen_extent(second.window[0], rows.longest, first.rows());
  return best;
}

} // namespace sennit::cpu
