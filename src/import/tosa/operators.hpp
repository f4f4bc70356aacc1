// The table of TOSA operators, put together from one table for each family.
#pragma once

#include "import/tosa/call.hpp"
#include "import/tosa/frame.hpp"

namespace sennit::import::tosa {

using Lowering = std::function<NodeIds(const Call&)>;

struct Operator {
  Signature signature;
  Lowering lower;
};

using OperatorTable = std::map<std::string_view, Operator>;

const OperatorTable& operators();

OperatorTable conversion_operators();
OperatorTable element_operators();
OperatorTable fourier_operators();
OperatorTable layout_operators();
OperatorTable motion_operators();
OperatorTable product_operators();
OperatorTable reduction_operators();
OperatorTable resize_operators();

/// The windows that cover the spatial axes of a channels-last `input` exactly, by the attributes
/// `pad` and `stride`.
graph::Window read_window(const Call& call, const Shape& input, const Integers& taps,
                          const Integers& dilation);

} // namespace sennit::import::tosa
