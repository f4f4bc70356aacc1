// The kernels that slide a window over each channel on its own: pools and depthwise convolutions.
#pragma once

#include "backend/common/problem.hpp"
#include "backend/cpu/generate/writer.hpp"

namespace sennit::cpu {

void emit_pool(Writer& writer, const graph::Node& node, const plan::Step& step);

/// Depthwise, or in groups so small that a vector holds several whole.
bool suits_depthwise(const Problem& problem, const Target& target);
void emit_depthwise(Writer& writer, const Problem& problem);

} // namespace sennit::cpu
