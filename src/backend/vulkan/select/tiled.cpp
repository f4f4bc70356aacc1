#include "backend/vulkan/select/tiled.hpp"

#include "backend/vulkan/select/groups.hpp"

#include <algorithm>

namespace sennit::vulkan {
namespace {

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

constexpr auto cooperative_tiles = std::to_array<Tile>({
    {128, 128, 64, 32},
    {128, 64, 32, 32},
    {128, 32, 32, 16},
    {64, 64, 32, 32},
    {64, 32, 32, 16},
    {64, 16, 16, 16},
    {32, 32, 16, 16},
});

bool fits(const CooperativeChoice& choice, const Target& target) {
  constexpr int64_t most_sums = 64;
  const Tile& tile = choice.tile;
  return tile.own_pixels % choice.matrix.rows == 0 &&
         tile.own_outputs % choice.matrix.columns == 0 &&
         tile.own_pixels * tile.own_outputs <= most_sums * choice.subgroup &&
         choice.invocations() <= target.largest_group() &&
         choice.shared_bytes() <= target.shared_memory_bytes;
}

bool fits(const Tile& tile, const Arithmetic& arithmetic, const Target& target) {
  // 64 sums take about 128 registers. GPUs with narrow subgroups or small workgroups lack them.
  const bool has_registers = tile.own_pixels * tile.own_outputs <= 32 ||
                             (target.least_subgroup_size >= 32 && target.largest_group() >= 1024);
  const auto bytes = static_cast<int64_t>(tile.shared_words() * size_of(arithmetic.word));
  return has_registers && tile.invocations() <= target.largest_group() &&
         bytes <= target.shared_memory_bytes;
}

/// A problem's extents, for a typical shape.
struct Extents {
  int64_t products;
  int64_t pixels;
  int64_t outputs;
  int64_t words;

  Extents(const Problem& problem, const Arithmetic& arithmetic)
      : products(volume(divide_batch(problem).matrices).typical() * problem.groups),
        pixels(volume(strips_of(problem, 1)).typical()), outputs(problem.outputs().typical()),
        words(arithmetic.words(problem.channels()).typical()) {}

  bool is_thin() const { return pixels < 16 || outputs < 16 || words < quad; }

  /// The time for one word of channels, in multiply-adds of a device that is kept busy. `team`
  /// invocations share each register tile, and multiply `speed` times as fast as alone.
  double cost(const Tile& tile, int64_t team = 1, double speed = 1) const {
    // For each word, as set by the bandwidths of shared memory and of the cache.
    constexpr double shared_load = 2;
    constexpr double buffer_load = 16;
    const int64_t groups =
        products * divide_up(pixels, tile.pixels) * divide_up(outputs, tile.outputs);
    const double each = tile.own_pixels * tile.own_outputs / speed +
                        shared_load * (tile.own_pixels + tile.own_outputs) +
                        buffer_load * (tile.pixels + tile.outputs) / tile.invocations();
    return each / team * std::max(groups * tile.invocations() * team, busy_invocations);
  }
};

Arithmetic staged_arithmetic(const Problem& problem, const Settings& settings) {
  Arithmetic arithmetic = choose_arithmetic(problem, settings);
  if (settings.f16 && !problem.is_integer()) {
    arithmetic.word = ElementType::f16;
  }
  return arithmetic;
}

} // namespace

std::vector<TiledChoice> rank_tiled(const Problem& problem, const Settings& settings) {
  const Arithmetic arithmetic = staged_arithmetic(problem, settings);
  const Extents extents(problem, arithmetic);
  std::vector<TiledChoice> choices;
  for (const Tile& tile : tiles) {
    if (!settings.target.is_cpu && !extents.is_thin() && fits(tile, arithmetic, settings.target)) {
      choices.push_back({arithmetic, tile});
    }
  }
  std::ranges::stable_sort(choices, {},
                           [&](const TiledChoice& each) { return extents.cost(each.tile); });
  return choices;
}

std::vector<CooperativeChoice> rank_cooperative(const Problem& problem, const Settings& settings) {
  // Between AMD's matrix instructions and NVIDIA's.
  constexpr double matrix_speed = 8;
  const Target& target = settings.target;
  Arithmetic arithmetic = staged_arithmetic(problem, settings);
  std::optional<MatrixShape> matrix;
  if (arithmetic.word == ElementType::f16) {
    matrix = target.f16_matrices;
  } else if (arithmetic.has_dot && target.has_i8 && target.has_8_bit_storage) {
    matrix = target.i8_matrices;
    arithmetic = with_signed_inputs(arithmetic, problem);
  }
  const Extents extents(problem, arithmetic);
  if (!matrix || !target.can_use_matrices() || target.is_cpu || extents.is_thin()) {
    return {};
  }
  std::vector<CooperativeChoice> choices;
  for (const Tile& tile : cooperative_tiles) {
    if (const CooperativeChoice choice{arithmetic, tile, *matrix, target.least_subgroup_size};
        fits(choice, target)) {
      choices.push_back(choice);
    }
  }
  std::ranges::stable_sort(choices, {}, [&](const CooperativeChoice& each) {
    return extents.cost(each.tile, each.subgroup, matrix_speed);
  });
  return choices;
}

} // namespace sennit::vulkan
