// Reductions, softmax and normalization in the one form that their kernels take.
#pragma once

#include "codegen/port.hpp"

namespace sennit::codegen {

size_t row_axis(const graph::Node& node);

/// The input and the output, with the rows along their last axis and the others simplified.
std::pair<Port, Port> row_ports(const graph::Node& node, const plan::Step& step);

/// `kernel::exp` as an element function, for the vectorizer.
const kernel::Function& exp_function();

} // namespace sennit::codegen
