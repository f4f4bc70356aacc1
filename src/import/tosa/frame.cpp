// Entering and leaving are transposes, which the builder cancels against those next to them.
#include "import/tosa/frame.hpp"

namespace sennit::import::tosa {

using graph::NodeId;
using graph::NodeIds;

Frame::Frame(graph::Builder& builder, const NodeIds& operands)
    : builder_(builder), order_(identity_order(builder.shape(operands[0]).size())) {
  for (const NodeId operand : operands) {
    if (const auto* transpose = builder[operand].as<graph::Transpose>()) {
      order_ = transpose->permutation;
      break;
    }
  }
}

NodeId Frame::enter(NodeId operand) const {
  Shape shape = builder_.shape(operand);
  shape.insert(shape.begin(), order_.size() - shape.size(), 1);
  return builder_.transpose(builder_.broadcast(operand, shape), inverse(order_));
}

NodeIds Frame::enter(NodeIds operands) const {
  for (NodeId& operand : operands) {
    operand = enter(operand);
  }
  return operands;
}

NodeId Frame::leave(NodeId result) const {
  return builder_.transpose(result, order_);
}

NodeId elementwise(graph::Builder& builder, const std::string& function_name,
                   const NodeIds& operands, const graph::Builder::ElementCode& code) {
  const Frame frame(builder, operands);
  return frame.leave(builder.map(function_name, frame.enter(operands), code));
}

NodeId channels_first(graph::Builder& builder, NodeId maps) {
  return builder.transpose(maps, {0, 3, 1, 2});
}

NodeId channels_last(graph::Builder& builder, NodeId maps) {
  return builder.transpose(maps, {0, 2, 3, 1});
}

} // namespace sennit::import::tosa
