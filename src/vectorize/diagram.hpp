// Blends by a decision diagram, built from the join backwards:
//
//   value(block) = its condition ? value(true side) : value(false side)
//
// Equal sides merge, and a side that cannot reach the join is ignored. A diagram can grow
// exponentially, so each has a budget of nodes, beyond which there is no result.
#pragma once

#include "vectorize/masks.hpp"

namespace sennit::vectorize {

/// Which inner phis are replaced by their operands. Those of a reduction never are.
enum class LookThrough : std::uint8_t { none, single_use, all };

std::optional<Term> blend_by_diagram(Masks& masks, Term phi, LookThrough inner);

/// What `value` is at the end of the region, for the lanes in which `condition` holds there. SSA
/// form brings a value to the end of a loop through a phi at each merge with an early exit; given
/// that a lane goes on, or that it leaves, most of those have one operand left.
std::optional<Term> blend_provided(Masks& masks, BlockId last, Term condition, Term value);

/// Trades selects for mask operations: `c ? (d ? a : b) : b` becomes `(c & d) ? a : b`.
Term merge_choices(Terms& terms, Term term);

} // namespace sennit::vectorize
