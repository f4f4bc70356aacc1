// The kernel of a convolution by Winograd's method.
#pragma once

#include "backend/cpu/generate/writer.hpp"
#include "backend/cpu/select/winograd.hpp"

namespace sennit::cpu {

void emit_winograd(Writer& writer, const Problem& problem, const WinogradChoice& choice);

} // namespace sennit::cpu
