// The kernel of attention, which never holds the scores of more than a few queries.
#pragma once

#include "backend/cpu/generate/access.hpp"
#include "backend/cpu/select/settings.hpp"
#include "graph/graph.hpp"

namespace sennit::cpu {

Kernel generate_attention(Writer& writer, const graph::Node& node, const plan::Step& step,
                          const Settings& settings);

} // namespace sennit::cpu
