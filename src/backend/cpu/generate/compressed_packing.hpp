// Lays compressed weights out as `Compression` describes, without expanding them.
#pragma once

#include "backend/cpu/generate/kernel.hpp"

namespace sennit::cpu {

/// [panel][block][row][output in the panel], in words.
Packing pack_compressed(const Weights& weights, const Compression& compression, int64_t width);

} // namespace sennit::cpu
