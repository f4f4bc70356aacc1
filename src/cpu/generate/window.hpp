// The kernels that slide a window over each channel on its own: pools and depthwise convolutions.
#pragma once

#include "cpu/generate/writer.hpp"
#include "cpu/select/problem.hpp"

namespace sennit::cpu {

void emit_pool(Writer& writer, const graph::Node& node, const plan::Step& step);
/// The weights must be constant.
void emit_depthwise(Writer& writer, const Problem& problem);

} // namespace sennit::cpu
