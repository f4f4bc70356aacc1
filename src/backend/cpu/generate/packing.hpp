// Lays constant weights out in the order in which kernels read them.
#pragma once

#include "backend/cpu/generate/paired_packing.hpp"
#include "backend/cpu/select/direct.hpp"
#include "backend/cpu/select/winograd.hpp"

namespace sennit::cpu {

/// [group][panel][step of the reduction][output in the panel], in words. The reduction's order is
/// the one that `staging` implies. Outputs past the end are zero.
Packing pack_direct(const graph::Constant& weights, int64_t groups, const Tile& tile,
                    Staging staging);

/// [group][panel][output in the panel]: the i32 sum of each output's weights, times `-zero_point`.
/// Starting from that, the inner loop need not subtract the zero point from any input.
Packing pack_corrections(const graph::Constant& weights, int64_t groups, const Tile& tile,
                         int64_t zero_point);

PairedLayout paired_layout(const Shape& weights, const DirectChoice& choice);
PairedLayout paired_layout(const Shape& weights, const WinogradChoice& choice);

/// For paired products, or for Winograd's method: [panel][position][channel][output in the panel],
/// in words, after the filter transform.
Packing pack_fast(const Weights& weights, const Algorithm& algorithm);

inline Recipe fast_recipe(const Algorithm& algorithm) {
  return [algorithm](const Weights& weights) { return pack_fast(weights, algorithm); };
}

/// One of these functions with all its arguments but the weights.
template <typename Pack, typename... Arguments>
Recipe recipe(Pack* pack, const Arguments&... arguments) {
  return [=](const Weights& weights) { return pack(weights.constant, arguments...); };
}

} // namespace sennit::cpu
