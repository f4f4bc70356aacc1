// Selects the least keys of each row.
#pragma once

#include "backend/cpu/generate/writer.hpp"

namespace sennit::cpu {

void emit_partial_sort(Writer& writer, const graph::Node& node, const memory::Step& step);

} // namespace sennit::cpu
