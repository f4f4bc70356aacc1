// A plan and its profile as tables.
#pragma once

#include "results.hpp"
#include "table.hpp"

#include <sennit/saved.hpp>

namespace sennit::cli {

Table step_table(const Explanation& explanation);
/// What became of each operand of each concat and split, and why.
Table stage_table(const std::vector<StageReport>& stages);
Table placement_table(const Explanation& explanation);
Table copy_table(const Explanation& explanation);
Table size_table(const Explanation& explanation);
Table guard_table(const Explanation& explanation);
/// Rows of a label and a figure.
Table total_table(const Explanation& explanation);
/// The slowest step comes first.
Table profile_table(const Profile& profile);
Table saved_table(const SavedInfo& saved, const ModelInfo& model);

} // namespace sennit::cli
