// The kernel of a convolution with very few outputs, such as one that makes an image or a mask.
#pragma once

#include "backend/cpu/generate/writer.hpp"
#include "backend/cpu/select/direct.hpp"

namespace sennit::cpu {

void emit_thin(Writer& writer, const Problem& problem, const DirectChoice& choice);

} // namespace sennit::cpu
