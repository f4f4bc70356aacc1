// The kernel of a direct convolution, and so of a matrix product.
#pragma once

#include "backend/cpu/generate/writer.hpp"
#include "backend/cpu/select/direct.hpp"

namespace sennit::cpu {

void emit_direct(Writer& writer, const Problem& problem, const DirectChoice& choice);

} // namespace sennit::cpu
