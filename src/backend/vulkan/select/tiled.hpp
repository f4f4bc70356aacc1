// Chooses the tile of a product that goes through shared memory.
#pragma once

#include "backend/vulkan/select/arithmetic.hpp"
#include "base/fields.hpp"

namespace sennit::vulkan {

/// The words of channels and taps that are in shared memory at once.
inline constexpr int64_t slab_words = 16;

struct Tile {
  /// Of a workgroup, and of one invocation.
  int64_t pixels = 0;
  int64_t outputs = 0;
  int64_t own_pixels = 0;
  int64_t own_outputs = 0;
  SENNIT_FIELDS(pixels, outputs, own_pixels, own_outputs)

  int64_t pixel_lanes() const { return pixels / own_pixels; }
  int64_t output_lanes() const { return outputs / own_outputs; }
  int64_t invocations() const { return pixel_lanes() * output_lanes(); }
  // The quads in a row of shared memory. The spare ones spread a column over the banks.
  int64_t input_pitch() const { return pixels + 2; }
  int64_t weight_pitch() const { return outputs / quad + 1; }
  int64_t shared_words() const { return slab_words * (input_pitch() + quad * weight_pitch()); }
};

struct TiledChoice {
  Arithmetic arithmetic;
  Tile tile;
  SENNIT_FIELDS(arithmetic, tile)
};

/// Here `Tile::own_pixels` and `own_outputs` are a subgroup's, and `invocations` counts subgroups.
struct CooperativeChoice {
  Arithmetic arithmetic;
  Tile tile;
  MatrixShape matrix;
  int64_t subgroup = 0;
  SENNIT_FIELDS(arithmetic, tile, matrix, subgroup)

  int64_t invocations() const { return tile.invocations() * subgroup; }
  /// The words of a slab, which are 64 bytes of a row.
  int64_t depth() const { return 64 / static_cast<int64_t>(size_of(arithmetic.word)); }
  // The distances of rows in shared memory. 16 spare bytes spread a column over the banks.
  int64_t pitch() const { return depth() + depth() / 4; }
  int64_t sum_pitch() const { return matrix.columns + quad; }
  int64_t shared_bytes() const {
    return (tile.pixels + tile.outputs) * pitch() * static_cast<int64_t>(size_of(arithmetic.word)) +
           tile.invocations() * matrix.rows * sum_pitch() * 4;
  }
};

// These give the best first. They give none on a CPU, where shared memory is no faster than a
// buffer, and for a problem that is too thin in some direction to use a tile's loads more than
// once.
std::vector<TiledChoice> rank_tiled(const Problem& problem, const Settings& settings);
std::vector<CooperativeChoice> rank_cooperative(const Problem& problem, const Settings& settings);

} // namespace sennit::vulkan
