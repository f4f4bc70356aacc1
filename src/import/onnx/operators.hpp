// The table of ONNX operators, which is put together from one part per family.
#pragma once

#include "import/onnx/call.hpp"
#include "ops/tensors.hpp"

namespace sennit::import::onnx {

using OperatorTable = std::map<std::string_view, Lowering>;

struct Family {
  /// As the manual lists it.
  std::string_view title;
  OperatorTable (*operators)();
};

const std::vector<Family>& families();
/// Every supported operator, by `Node::op`.
const OperatorTable& operators();

OperatorTable activation_operators();
OperatorTable attention_operators();
OperatorTable block_quantized_operators();
OperatorTable cast_operators();
OperatorTable constant_operators();
OperatorTable control_operators();
OperatorTable einsum_operators();
OperatorTable element_operators();
OperatorTable fused_attention_operators();
OperatorTable fused_normalization_operators();
OperatorTable group_query_operators();
OperatorTable indexing_operators();
OperatorTable legacy_operators();
OperatorTable linear_operators();
OperatorTable loss_operators();
OperatorTable microsoft_operators();
OperatorTable normalization_operators();
OperatorTable order_operators();
OperatorTable packing_operators();
OperatorTable quantize_operators();
OperatorTable random_operators();
OperatorTable recurrent_operators();
OperatorTable reduction_operators();
OperatorTable reshape_operators();
OperatorTable resize_operators();
OperatorTable sampling_operators();
OperatorTable selection_operators();
OperatorTable sequence_operators();
OperatorTable signal_operators();
OperatorTable slice_operators();
OperatorTable text_operators();
OperatorTable window_operators();

} // namespace sennit::import::onnx
