// Keeps transposes out from between operators.
//
// TOSA's feature maps are channels-last and the graph's are channels-first, so each convolution
// stands between two transposes. An operator that works in any order of axes takes on the order in
// which its input was computed. The transposes then meet and cancel, and the passes see the same
// graph as they would for ONNX.
#pragma once

#include "graph/builder.hpp"

namespace sennit::import::tosa {

class Frame {
public:
  /// The order under the first operand that is a transpose. No operand has more axes than the
  /// first.
  Frame(graph::Builder& builder, const graph::NodeIds& operands);

  /// Also adds leading axes, up to the frame's rank.
  graph::NodeId enter(graph::NodeId operand) const;
  graph::NodeIds enter(graph::NodeIds operands) const;
  graph::NodeId leave(graph::NodeId result) const;
  /// What an axis of the operands is within the frame.
  size_t axis(size_t outer) const { return order_[outer]; }

private:
  graph::Builder& builder_;
  Axes order_;
};

/// `Builder::map`, in the frame of the operands.
graph::NodeId elementwise(graph::Builder& builder, const std::string& function_name,
                          const graph::NodeIds& operands, const graph::Builder::ElementCode& code);

/// Also takes weights from [O, rows, columns, C] to [O, C, rows, columns].
graph::NodeId channels_first(graph::Builder& builder, graph::NodeId maps);
graph::NodeId channels_last(graph::Builder& builder, graph::NodeId maps);

} // namespace sennit::import::tosa
