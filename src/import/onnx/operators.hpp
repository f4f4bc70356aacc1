// The table of ONNX operators, which is put together from one part per family.
#pragma once

#include "import/onnx/call.hpp"

namespace sennit::import::onnx {

using OperatorTable = std::map<std::string_view, Lowering>;

/// Every supported operator of the default domain.
const OperatorTable& operators();

OperatorTable constant_operators();
OperatorTable element_operators();
OperatorTable linear_operators();
OperatorTable normalization_operators();
OperatorTable quantize_operators();
OperatorTable reduction_operators();
OperatorTable reshape_operators();
OperatorTable resize_operators();
OperatorTable slice_operators();
OperatorTable window_operators();

} // namespace sennit::import::onnx
