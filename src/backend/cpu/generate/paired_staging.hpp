// What `pack_paired` does for constant weights, a kernel does here for those that it has staged,
// such as attention's keys.
#pragma once

#include "backend/cpu/generate/paired_packing.hpp"
#include "backend/cpu/generate/writer.hpp"

namespace sennit::cpu {

/// Scales the matrices in `weights`, and fills in the rest of the layout, which has no padding
/// steps. The matrices have `outputs` columns in all, and anything after those.
void balance_staged(Writer& writer, const PairedLayout& layout, Expr weights, Expr outputs);

} // namespace sennit::cpu
