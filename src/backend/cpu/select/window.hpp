// Chooses whether a pool or a depthwise convolution first copies its input to scratch memory.
#pragma once

#include "backend/common/port.hpp"
#include "backend/cpu/select/settings.hpp"
#include "base/fields.hpp"

#include <optional>

namespace sennit::cpu {

/// A strip that reads its input where it lies loops over more columns of taps than this.
inline constexpr int64_t most_unrolled_taps = 16;

/// How many neighbouring outputs such a strip has, in a row of that width.
int64_t choose_strip(const graph::WindowAxis& columns, Size width);

/// A task is a block of pixels, in one channel or in one vector of channels.
struct StagedWindowChoice {
  /// Whether the lanes run along the columns of one channel.
  bool is_planar = false;
  /// Whether rows and columns change places, in a pool whose maps lie along their rows.
  bool is_transposed = false;
  /// Whether a pool combines its rows while it stages them, which leaves fewer to pick columns
  /// from.
  bool folds_rows = false;
  /// How many vectors of neighbouring outputs stay in registers.
  int64_t strip = 1;
  int64_t block_rows = 1;
  int64_t block_columns = 1;
  SENNIT_FIELDS(is_planar, is_transposed, folds_rows, strip, block_rows, block_columns)
};

/// For planar maps, few channels and wide windows. Nothing if vectors of channels are best read
/// where they lie.
std::optional<StagedWindowChoice> choose_staged_window(const memory::Storage& input,
                                                       const memory::Storage& output,
                                                       graph::Window window, bool is_pool,
                                                       const Target& target);

} // namespace sennit::cpu
