#include "backend/vulkan/select/tiled.hpp"

#include "backend/vulkan/select/groups.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

/// In each, the invocations divide the quads of a slab's inputs and of its weights evenly.
constexpr auto tiles = std::to_array<Tile>({
    {128, 128, 8, 8},
    {128, 64, 8, 4},
    {128, 32, 8, 4},
    {64, 64, 8, 4},
    {64, 64, 4, 4},
    {64, 32, 4, 4},
    {64, 16, 4, 4},
    {32, 32, 4, 4},
});

bool fits(const Tile& tile, const Arithmetic& arithmetic, const Target& target) {
  // 64 sums take about 128 registers. GPUs with narrow subgroups or small workgroups lack them.
  const bool has_registers = tile.own_pixels * tile.own_outputs <= 32 ||
                             (target.subgroup_size >= 32 && target.largest_group() >= 1024);
  const auto bytes = static_cast<int64_t>(tile.shared_words() * size_of(arithmetic.word));
  return has_registers && tile.invocations() <= target.largest_group() &&
         bytes <= target.shared_memory_bytes;
}

/// The time for one word of channels, in multiply-adds of a device that is kept busy.
double cost(const Tile& tile, int64_t products, int64_t pixels, int64_t outputs) {
  // For each word, as set by the bandwidths of shared memory and of the cache.
  constexpr double shared_load = 2;
  constexpr double buffer_load = 16;
  const int64_t groups =
      products * divide_up(pixels, tile.pixels) * divide_up(outputs, tile.outputs);
  const double each = tile.own_pixels * tile.own_outputs +
                      shared_load * (tile.own_pixels + tile.own_outputs) +
                      buffer_load * (tile.pixels + tile.outputs) / tile.invocations();
  return each * std::max(groups * tile.invocations(), busy_invocations);
}

} // namespace

std::optional<TiledChoice> choose_tiled(const Problem& problem, const Settings& settings) {
  Arithmetic arithmetic = choose_arithmetic(problem, settings);
  const int64_t pixels = element_count(strips_of(problem, 1));
  if (settings.target.is_cpu || pixels < 16 || problem.outputs() < 16 ||
      arithmetic.words(problem.channels()) < quad) {
    return std::nullopt;
  }
  if (settings.f16 && !problem.is_integer()) {
    arithmetic.word = ElementType::f16;
  }
  const int64_t products = element_count(divide_batch(problem).matrices) * problem.groups;
  std::vector<Tile> candidates;
  std::ranges::copy_if(tiles, std::back_inserter(candidates),
                       [&](const Tile& tile) { return fits(tile, arithmetic, settings.target); });
  if (candidates.empty()) {
    return std::nullopt;
  }
  return TiledChoice{arithmetic, std::ranges::min(candidates, {}, [&](const Tile& tile) {
                       return cost(tile, products, pixels, problem.outputs());
                     })};
}

} // namespace sennit::vulkan
