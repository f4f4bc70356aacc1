// The kernel of a convolution with very few outputs, such as one that makes an image or a mask.
#pragma once

#include "cpu/generate/writer.hpp"
#include "cpu/select/direct.hpp"

namespace sennit::cpu {

void emit_thin(Writer& writer, const Problem& problem, const DirectChoice& choice);

} // namespace sennit::cpu
