// Blends a phi by labelling edges with its values: a value's mask is the union of its edges' masks.
#pragma once

#include "vectorize/masks.hpp"

namespace sennit::vectorize {

/// The plain way: the labels stay on the edges into the phi, with their whole masks.
Term blend_by_edges(Masks& masks, Term phi);

/// Where all edges out of a block have one label, that moves up to the block's post-dominance
/// frontier, and the block's condition drops out. If the label is a phi that nothing else uses, and
/// whose lanes all come this way, its own edges are labelled instead, and it dies:
///
///   r = a ? (b ? x : y) : y, written as two nested phis,   becomes   r = (a & b) ? x : y
///
/// Masks start at the phi's immediate dominator, which every lane that can use it has passed.
Term blend_by_frontier(Masks& masks, Term phi);

} // namespace sennit::vectorize
