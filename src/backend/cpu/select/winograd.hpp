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
  int64_t patch_parts = 1;
  int64_t panel_parts = 1;
  SENNIT_FIELDS(rows, columns, tile, patch_parts, panel_parts)

  int64_t positions() const { return rows.size() * columns.size(); }
};

int64_t patch_count(const Problem& problem, const WinogradChoice& choice);

struct WinogradCandidate {
  WinogradChoice choice;
  /// Its estimated time over that of the direct method.
  double cost = 0;
};

/// Those whose cost is below `most_cost`, if the method applies at all.
std::vector<WinogradCandidate> find_winograd_candidates(const Problem& problem,
                                                        const Settings& settings, double most_cost);

} // namespace sennit::cpu
