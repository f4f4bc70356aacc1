// A pointwise and a depthwise convolution in one kernel.
#pragma once

#include "backend/cpu/generate/writer.hpp"

namespace sennit::cpu {

void emit_separable(Writer& writer, const SeparableProblem& problem, const SeparableChoice& choice);

} // namespace sennit::cpu
