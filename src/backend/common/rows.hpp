// Reductions, softmax and normalization in the one form that their kernels take.
#pragma once

#include "backend/common/port.hpp"
#include "kernel/builder.hpp"

#include <functional>

namespace sennit::codegen {

size_t row_axis(const graph::Node& node);

/// The input and the output, with the rows along their last axis and the others simplified.
std::pair<Port, Port> row_ports(const graph::Node& node, const plan::Step& step);

/// What becomes of one element of a row.
using Term = std::function<kernel::Expr(kernel::Expr)>;

/// (x - mean) / sqrt(variance + epsilon), given the row's mean and a way to average other terms.
Term standardization(kernel::Expr mean, const std::function<kernel::Expr(const Term&)>& average,
                     float epsilon);

/// `kernel::exp` or `kernel::flushing_exp` as an element function, for the vectorizer.
const kernel::Function& exp_function(bool flushes_denormals);

} // namespace sennit::codegen
