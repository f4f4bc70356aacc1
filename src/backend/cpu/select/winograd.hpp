// Chooses whether a convolution runs by Winograd's method, and on what size of tile.
#pragma once

#include "backend/common/problem.hpp"
#include "backend/cpu/select/settings.hpp"
#include "backend/cpu/select/tile.hpp"
#include "backend/cpu/select/transform.hpp"
#include "base/fields.hpp"

#include <functional>
#include <optional>

namespace sennit::cpu {

using backend::Problem;

/// The output is covered by patches of `rows.outputs()` x `columns.outputs()` pixels. Each
/// position in a transformed patch has a matrix product of its own, with a row for each patch.
struct WinogradChoice {
  Transform rows;
  Transform columns;
  Tile tile;
  /// A task is a range of register tiles of patches, and a range of weight panels.
  Size patch_parts = 1;
  int64_t panel_parts = 1;
  SENNIT_FIELDS(rows, columns, tile, patch_parts, panel_parts)

  int64_t positions() const { return rows.size() * columns.size(); }
};

/// Under a dilation, the pixels of a patch lie that far apart, and so many patches interleave.
Size patches_along(Size outputs, const graph::WindowAxis& axis, const Transform& transform);
Size patch_count(const Problem& problem, const WinogradChoice& choice);

/// The fastest form of the method, if it applies and beats the direct one.
std::optional<WinogradChoice> choose_winograd(const Problem& problem, const Settings& settings);

} // namespace sennit::cpu
