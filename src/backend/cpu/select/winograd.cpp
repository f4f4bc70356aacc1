#include "backend/cpu/select/winograd.hpp"

#include "backend/cpu/select/direct.hpp"
#include "backend/cpu/select/parts.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace sennit::cpu {
namespace {

/// With fewer, the transforms outweigh the products, and their rounding errors do not average out.
constexpr int64_t least_channels = 16;
constexpr int most_tile_rows = 12;
constexpr int64_t largest_patch = 6;
/// A transform with more inputs for each phase amplifies the rounding to bf16 too much. With these
/// four, a 3x3 layer errs about 1.7 times as much as by the direct method.
constexpr int64_t most_bf16_inputs = 4;
/// The matrices of a transform, and its code, grow with the square of the stride.
constexpr int64_t largest_stride = 16;

// Costs for one vector, where a multiply-add takes 1.
constexpr double input_transform_cost = 5;
constexpr double output_transform_cost = 4;
constexpr double cache_fetch_cost = 1.5;
/// Fetching packed weights from memory, and a price on holding them, since the transform multiplies
/// their size: it keeps small maps to small patches. Every image pays it, so that a larger batch
/// takes no more of them.
constexpr double holding_cost = 48;

bool is_eligible(const Problem& problem, const Settings& settings) {
  return settings.winograd && !problem.exact_sum && !problem.is_integer() &&
         problem.constant_weights && problem.groups == 1 && problem.taps() > 1 &&
         problem.channels() >= least_channels &&
         problem.channels() <= backend::Summation::most_plain_terms &&
         std::ranges::all_of(problem.window, [](auto axis) {
           return (axis.dilation == 1 || axis.stride == 1) && axis.stride <= largest_stride;
         });
}

/// How many register tiles of patches a task takes: enough to be worth a pass over the weights,
/// and otherwise few, so that the transformed input and output stay in cache.
int64_t tiles_per_task(const Problem& problem, const Target& target, const WinogradChoice& choice) {
  const int64_t weight_bytes =
      choice.positions() * channel_words(problem, choice.tile) * problem.outputs() * 4;
  const bool weights_stay = weight_bytes <= target.private_cache_bytes / 2;
  return divide_up(weights_stay ? 6 : 36, choice.tile.rows);
}

/// `Size::typical` or `Size::nominal`.
using Estimate = int64_t (Size::*)() const;

double product_cost(const Problem& problem, Estimate estimate, const Tile& tile, int64_t rows,
                    int64_t taps, int64_t passes) {
  const auto steps = static_cast<double>(taps * channel_words(problem, tile) *
                                         divide_up(problem.outputs(), tile.width()));
  const auto images = static_cast<double>(std::invoke(estimate, volume(problem.batch())));
  const double fetch = holding_cost * images + cache_fetch_cost * static_cast<double>(passes - 1);
  return steps * (static_cast<double>(divide_up(rows, tile.rows)) * tile.step_cost() +
                  fetch * tile.vectors);
}

double direct_cost(const Problem& problem, const Settings& settings) {
  const int64_t pixels = (volume(problem.batch()) * problem.rows() * problem.columns()).typical();
  const Tile tile = choose_tile(settings.target, pixels, problem.outputs(), 8,
                                choose_arithmetic(problem, settings));
  return product_cost(problem, &Size::typical, tile, pixels, problem.taps(), 1);
}

double winograd_cost(const Problem& problem, Estimate estimate, const Target& target,
                     WinogradChoice choice) {
  const int64_t patches = std::invoke(estimate, patch_count(problem, choice));
  choice.tile =
      choose_tile(target, patches, problem.outputs(), most_tile_rows, choice.tile.arithmetic);
  const int64_t passes =
      divide_up(patches, choice.tile.rows * tiles_per_task(problem, target, choice));
  const double transforms =
      input_transform_cost * static_cast<double>(divide_up(problem.channels(), target.lanes)) +
      output_transform_cost * static_cast<double>(divide_up(problem.outputs(), target.lanes));
  return product_cost(problem, estimate, choice.tile, patches, choice.positions(), passes) +
         transforms * static_cast<double>(patches * choice.positions());
}

std::optional<WinogradChoice> make_candidate(const Problem& problem, int64_t size,
                                             Arithmetic arithmetic) {
  std::vector<Transform> transforms;
  for (const graph::WindowAxis& axis : problem.window) {
    const int64_t outputs = axis.taps == 1 ? 1 : size;
    const int64_t phase_inputs = outputs + divide_up(axis.taps, axis.stride) - 1;
    if (!has_transform(outputs, axis.taps, axis.stride) ||
        (!arithmetic.is_f32() && phase_inputs > most_bf16_inputs)) {
      return std::nullopt;
    }
    transforms.push_back(make_transform(outputs, axis.taps, axis.stride));
  }
  return WinogradChoice{transforms[0], transforms[1], {.arithmetic = arithmetic}};
}

std::vector<WinogradChoice> list_candidates(const Problem& problem, const Settings& settings) {
  std::vector<Arithmetic> arithmetics(1);
  if (const Arithmetic asked = choose_arithmetic(problem, settings); !asked.is_f32()) {
    arithmetics.push_back(asked);
  }
  std::vector<WinogradChoice> candidates;
  for (const Arithmetic& arithmetic : arithmetics) {
    for (int64_t size = 2; size <= largest_patch; ++size) {
      if (auto choice = make_candidate(problem, size, arithmetic)) {
        candidates.push_back(std::move(*choice));
      }
    }
  }
  return candidates;
}

/// Splitting panels repeats the input transform, and splitting patches the pass over the weights.
double task_cost(const Problem& problem, const WinogradChoice& choice, int64_t tiles,
                 int64_t panels) {
  const Tile& tile = choice.tile;
  const double transforms =
      input_transform_cost * static_cast<double>(divide_up(problem.channels(), tile.lanes)) +
      output_transform_cost * static_cast<double>(panels * tile.vectors) +
      tile.row_cost(problem.channels(), panels * tile.width());
  const double step =
      static_cast<double>(tiles) * tile.step_cost() + cache_fetch_cost * tile.vectors;
  return transforms * static_cast<double>(tiles * tile.rows) +
         step * static_cast<double>(panels * channel_words(problem, tile));
}

void choose_tasks(const Problem& problem, const Settings& settings, WinogradChoice& choice) {
  const int64_t tiles = divide_up(patch_count(problem, choice).typical(), choice.tile.rows);
  const int64_t panels = divide_up(problem.outputs(), choice.tile.width());
  const int64_t wanted = tiles_per_task(problem, settings.target, choice);
  const int64_t fewest = std::max<int64_t>(1, (tiles + wanted / 3) / wanted);
  const int64_t most_splits = 4 * int64_t{settings.threads};
  double least = std::numeric_limits<double>::infinity();
  for (int64_t panel_parts = 1; panel_parts <= std::min(panels, most_splits); ++panel_parts) {
    for (int64_t parts = fewest; parts <= std::min(tiles, fewest + most_splits); ++parts) {
      const double time =
          task_cost(problem, choice, divide_up(tiles, parts), divide_up(panels, panel_parts)) *
          settings.rounds(parts * panel_parts);
      if (time < least) {
        least = time;
        choice.patch_parts = parts;
        choice.panel_parts = panel_parts;
      }
    }
  }
  choice.patch_parts = spread_parts(patch_count(problem, choice), choice.tile.rows,
                                    choice.patch_parts, settings.threads)
                           .count;
}

} // namespace

Size patches_along(Size outputs, const graph::WindowAxis& axis, const Transform& transform) {
  return divide_up(outputs, transform.outputs() * axis.dilation) * axis.dilation;
}

Size patch_count(const Problem& problem, const WinogradChoice& choice) {
  return volume(problem.batch()) * patches_along(problem.rows(), problem.window[0], choice.rows) *
         patches_along(problem.columns(), problem.window[1], choice.columns);
}

std::optional<WinogradChoice> choose_winograd(const Problem& problem, const Settings& settings) {
  if (!is_eligible(problem, settings)) {
    return std::nullopt;
  }
  // One transform serves all open sizes, so that the weights are packed for it once.
  const std::vector<WinogradChoice> candidates = list_candidates(problem, settings);
  const auto best = std::ranges::min_element(candidates, {}, [&](const WinogradChoice& choice) {
    return winograd_cost(problem, &Size::nominal, settings.target, choice);
  });
  if (best == candidates.end() || winograd_cost(problem, &Size::typical, settings.target, *best) >=
                                      direct_cost(problem, settings)) {
    return std::nullopt;
  }
  WinogradChoice choice = *best;
  if (settings.paired_products && choice.tile.arithmetic.is_f32() &&
      problem.channels() % settings.target.lanes == 0 &&
      should_pair(settings.target, patch_count(problem, choice).nominal(), problem.channels(),
                  problem.outputs(), most_tile_rows)) {
    choice.tile.arithmetic = paired_arithmetic;
  }
  choice.tile = choose_tile(settings.target, settings.tiled_extent(patch_count(problem, choice)),
                            problem.outputs(), most_tile_rows, choice.tile.arithmetic);
  choose_tasks(problem, settings, choice);
  return choice;
}

} // namespace sennit::cpu
