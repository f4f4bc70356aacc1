// Chooses how a direct convolution reads its input and divides into tasks.
#pragma once

#include "backend/common/problem.hpp"
#include "backend/cpu/select/compression.hpp"
#include "backend/cpu/select/settings.hpp"
#include "backend/cpu/select/tile.hpp"
#include "base/fields.hpp"

#include <optional>

namespace sennit::cpu {

using backend::Problem;

/// Whether and how a task first gathers its patch of the input into scratch memory. That applies
/// padding, the prologue and any odd view once, and leaves the inner loop with plain strides.
enum class Staging : std::uint8_t {
  none,
  channels_last, ///< The reduction runs over rows, columns and channels, the last fastest.
  planar,        ///< It runs over channels, rows and columns.
};

constexpr std::array<std::string_view, 3> enumerators(Staging /*tag*/) {
  return {"none", "channels_last", "planar"};
}

struct DirectChoice {
  Tile tile;
  Staging staging = Staging::none;
  /// The reduction is a list of evenly strided runs of this many words.
  Size run_length = 1;
  /// This many runs use weights that stay in cache while all tiles of a task pass over them.
  Size runs_per_chunk = 1;
  /// A task is a rectangle of pixels and a range of weight panels, in one group of one image.
  Size row_parts = 1;
  Size column_parts = 1;
  int64_t panel_parts = 1;
  /// The largest rectangle. Columns are shared out in whole tiles.
  int64_t block_rows = 1;
  int64_t block_columns = 1;
  /// Weights that are not constant are otherwise copied into a panel by each task.
  bool reads_weights_in_place = false;
  std::optional<Compression> compression;
  /// Paired products first gather each pixel's inputs into a row, from runs of this length. The
  /// runs above are then those of that row, which is padded to fill them.
  int64_t gathered_run = 0;
  /// Whether narrow sums of two terms are exact for any input.
  bool has_small_weights = false;
  SENNIT_FIELDS(tile, staging, run_length, runs_per_chunk, row_parts, column_parts, panel_parts,
                block_rows, block_columns, reads_weights_in_place, compression, gathered_run,
                has_small_weights)

  Size patch_run() const { return tile.arithmetic.is_paired ? Size(gathered_run) : run_length; }
};

/// The narrowest that the problem and the settings allow, and that pays.
Arithmetic choose_arithmetic(const Problem& problem, const Settings& settings);

/// The words that the channels of one group take at one pixel.
Size channel_words(const Problem& problem, const Tile& tile);

/// What stands for zero among the inputs as the tile takes them. Bytes change their signedness by
/// moving 128 up or down.
int64_t staged_zero_point(const Problem& problem, const Tile& tile);

/// The inputs along one axis that `outputs` neighbouring outputs see.
int64_t patch_extent(const graph::WindowAxis& axis, int64_t outputs);

/// All but the division into tasks.
DirectChoice choose_direct_tile(const Problem& problem, const Settings& settings,
                                Arithmetic arithmetic);
DirectChoice choose_direct(const Problem& problem, const Settings& settings, Arithmetic arithmetic);

/// For weights of 7 bits, which quantizers give on request, if those can be multiplied faster.
std::optional<DirectChoice> choose_for_small_weights(const Problem& problem,
                                                     const Settings& settings);

/// The same with paired products, if those are expected to be faster.
std::optional<DirectChoice> choose_paired(const Problem& problem, const Settings& settings);

/// With too few outputs to fill a vector, or between planar maps, the tile is transposed: its rows
/// are the outputs, and its vectors run along the columns of a planar patch. Nothing if the problem
/// is not like that.
std::optional<DirectChoice> choose_thin(const Problem& problem, const Settings& settings);

} // namespace sennit::cpu
