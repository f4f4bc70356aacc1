// The kernels that work along one axis: reductions, softmax and normalization.
#pragma once

#include "backend/cpu/generate/access.hpp"

namespace sennit::cpu {

Kernel generate_rows(Writer& writer, const graph::Node& node, const memory::Step& step);

} // namespace sennit::cpu
