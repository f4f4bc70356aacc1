#include "backend/cpu/select/direct_tasks.hpp"

#include "backend/cpu/select/parts.hpp"

#include <algorithm>
#include <limits>

namespace sennit::cpu {
namespace {

constexpr int64_t few_pixels = 32;

// Costs, where a vector multiply-add takes 1.
constexpr double staging_cost = 4;
constexpr double weight_fetch_cost = 2;
constexpr double far_weight_fetch_cost = 8;
constexpr double rounding_cost = 12;
constexpr double task_cost = 300;
/// Of handing a step to other cores, and its results back.
constexpr double sharing_cost = 3000;
/// Each row of each plane starts with a cache miss, which takes as long as staging this many words.
constexpr double plane_row_words = 64;

/// The time for the whole problem.
double estimate(const Problem& problem, const Extents& extents, const Settings& settings,
                const DirectChoice& choice) {
  const Tile& tile = choice.tile;
  const int64_t words = extents.words;
  const double patch_rows =
      static_cast<double>(patch_extent(problem.window[0], choice.block_rows)) *
      static_cast<double>(words);
  const double patch =
      patch_rows * static_cast<double>(patch_extent(problem.window[1], choice.block_columns));
  const double staged =
      patch + (choice.staging == Staging::planar ? patch_rows * plane_row_words : 0);
  const int64_t tiles = divide_up(choice.block_rows * choice.block_columns, tile.rows);
  const auto panels = static_cast<double>(divide_up(extents.panels, choice.panel_parts));
  const auto steps = static_cast<double>(words * problem.taps());

  const std::optional<Compression>& compression = choice.compression;
  const bool is_rounded = compression && compression->rounds_input();
  // Over so few pixels, no other task has left the weights in a near cache.
  const double weight_cost = extents.images * extents.rows * extents.columns <= few_pixels
                                 ? far_weight_fetch_cost
                                 : weight_fetch_cost;
  const double fetch = compression && compression->expands_first ? weight_cost + staging_cost / 2
                       : problem.constant_weights || choice.reads_weights_in_place
                           ? weight_cost
                           : 3 * staging_cost;
  // A word of rounded input holds several steps.
  const double density = is_rounded ? static_cast<double>(size_of(compression->input)) / 4 : 1;
  double task = task_cost +
                (staging_cost * staged + (is_rounded ? rounding_cost * patch : 0)) / tile.lanes +
                panels * steps * density *
                    (static_cast<double>(tiles) * tile.step_cost() + fetch * tile.vectors);
  const int64_t pixels = choice.block_rows * choice.block_columns;
  task += static_cast<double>(pixels) *
          tile.row_cost(words * problem.taps(), static_cast<int64_t>(panels) * tile.width());
  const double read =
      tile.arithmetic.is_paired ? steps * static_cast<double>(pixels) : patch * density;
  if (read * 4 > static_cast<double>(settings.target.private_cache_bytes) / 3) {
    // Every panel fetches the input anew.
    task += panels * weight_fetch_cost * read / tile.lanes;
  }
  const int64_t tasks =
      extents.images * problem.groups * choice.row_parts * choice.column_parts * choice.panel_parts;
  return tasks == 1 ? task
                    : task * settings.rounds(tasks) + (settings.threads > 1 ? sharing_cost : 0);
}

/// Numbers of parts worth trying: every small one, and then steps of about a fifth.
std::vector<int64_t> part_counts(int64_t extent) {
  std::vector<int64_t> counts;
  for (int64_t count = 1; count < extent; count += 1 + count / 10 * 2) {
    counts.push_back(count);
  }
  counts.push_back(extent);
  return counts;
}

} // namespace

void spread_tasks(const Problem& problem, const Settings& settings, int64_t grain,
                  DirectChoice& choice) {
  if (problem.rows().is_open()) {
    const Parts rows = spread_parts(problem.rows(), 1, choice.row_parts, settings.threads);
    choice.row_parts = rows.count;
    choice.block_rows = rows.longest;
  }
  if (problem.columns().is_open()) {
    const Parts columns =
        spread_parts(problem.columns(), grain, choice.column_parts, settings.threads);
    choice.column_parts = columns.count;
    choice.block_columns = columns.longest;
  }
}

void choose_tasks(const Problem& problem, const Settings& settings, DirectChoice& best) {
  const Extents extents(problem, best.tile);
  const int64_t column_tiles = divide_up(extents.columns, best.tile.rows);
  const std::vector<int64_t> column_counts = part_counts(column_tiles);
  const std::vector<int64_t> panel_counts =
      part_counts(std::min<int64_t>(extents.panels, 4 * settings.threads));
  double least = std::numeric_limits<double>::infinity();
  DirectChoice choice = best;
  for (const int64_t row_parts : part_counts(extents.rows)) {
    for (const int64_t column_parts : column_counts) {
      choice.row_parts = row_parts;
      choice.column_parts = column_parts;
      choice.block_rows = divide_up(extents.rows, row_parts);
      choice.block_columns =
          std::min(extents.columns, divide_up(column_tiles, column_parts) * choice.tile.rows);
      if (choice.block_rows * choice.block_columns > most_task_pixels) {
        continue;
      }
      for (const int64_t panel_parts : panel_counts) {
        choice.panel_parts = panel_parts;
        if (const double time = estimate(problem, extents, settings, choice); time < least) {
          least = time;
          best = choice;
        }
      }
    }
  }
  spread_tasks(problem, settings, best.tile.rows, best);
}

} // namespace sennit::cpu
