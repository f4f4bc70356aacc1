// Chooses whether a convolution runs by Winograd's method, and on what size of tile.
#pragma once

#include "backend/common/problem.hpp"
#include "backend/cpu/select/settings.hpp"
#include "backend/cpu/select/tile.hpp"
#include "backend/cpu/select/transform.hpp"

#include <functional>
#include <optional>

namespace sennit::cpu {

using codegen::Problem;

/// The output is covered by patches of `rows.outputs()` x `columns.outputs()` pixels. Each
/// position in a transformed patch has a matrix product of its own, with a row for each patch.
struct WinogradChoice {
  Transform rows;
  Transform columns;
  Tile tile;
  /// A task is a range of register tiles of patches, and a range of weight panels.
  int64_t patch_parts = 1;
  int64_t panel_parts = 1;

  int64_t positions() const { return rows.size() * columns.size(); }
};

int64_t patch_count(const Problem& problem, const WinogradChoice& choice);

/// Nothing if the direct method is to be used. `is_packed` tells whether an earlier plan has packed
/// the weights for a choice, or for the direct method; that choice stays unless it is much slower.
std::optional<WinogradChoice>
choose_winograd(const Problem& problem, const Settings& settings,
                const std::function<bool(const std::optional<WinogradChoice>&)>& is_packed);

} // namespace sennit::cpu
