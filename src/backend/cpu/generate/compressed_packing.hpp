// Lays compressed weights out as `CodeLayout` describes, without expanding them.
#pragma once

#include "backend/cpu/generate/kernel.hpp"

namespace sennit::cpu {

Packing pack_compressed(const Weights& weights, const Compression& compression, int64_t width);

} // namespace sennit::cpu
