// The kernels that slide a window over each channel on its own: pools and depthwise convolutions.
#pragma once

#include "backend/common/problem.hpp"
#include "backend/cpu/generate/writer.hpp"

namespace sennit::cpu {

void emit_pool(Writer& writer, const graph::Node& node, const memory::Step& step);

void emit_depthwise(Writer& writer, const Problem& problem);

} // namespace sennit::cpu
