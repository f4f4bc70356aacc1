// Lays constant weights out in the order in which kernels read them.
#pragma once

#include "cpu/generate/kernel.hpp"
#include "cpu/select/direct.hpp"
#include "cpu/select/winograd.hpp"

namespace sennit::cpu {

/// [group][panel][step of the reduction][output in the panel], in words. The reduction's order is
/// the one that `staging` implies. Outputs past the end are zero.
Packing pack_direct(const graph::Constant& weights, int64_t groups, const Tile& tile,
                    Staging staging);

/// [panel][position][channel][output in the panel], after the filter transform.
Packing pack_winograd(const graph::Constant& weights, const WinogradChoice& choice);

} // namespace sennit::cpu
