// The kernels that find their operand's coordinates in a table: resize and gather.
#pragma once

#include "backend/cpu/generate/access.hpp"

namespace sennit::cpu {

Kernel generate_resize(Writer& writer, const graph::Node& node, const memory::Step& step);
Kernel generate_gather(Writer& writer, const graph::Node& node, const memory::Step& step);

} // namespace sennit::cpu
