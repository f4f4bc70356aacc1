// The kernel of attention, which never holds the scores of more than a few queries.
#pragma once

#include "backend/cpu/generate/access.hpp"
#include "backend/cpu/select/select.hpp"
#include "graph/graph.hpp"

namespace sennit::cpu {

Kernel generate_attention(Writer& writer, const graph::Node& node, const memory::Step& step,
                          const AttentionChoice& choice);

} // namespace sennit::cpu
