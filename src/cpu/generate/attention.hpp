// The kernel of attention, which never holds the scores of more than a few queries.
#pragma once

#include "cpu/generate/access.hpp"

namespace sennit::cpu {

Kernel generate_attention(Writer& writer, const graph::Node& node, const plan::Step& step,
                          bool bf16);

} // namespace sennit::cpu
