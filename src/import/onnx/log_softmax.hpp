// The logarithm of a softmax, which a loss needs of one element in each line only.
#pragma once

#include "ops/tensors.hpp"

namespace sennit::import::onnx {

class LogSoftmax {
public:
  LogSoftmax(graph::Builder& builder, graph::NodeId scores, size_t axis);

  /// Of the scores, or of any number from each of their lines.
  graph::NodeId of(graph::NodeId scores) const;

private:
  graph::Builder& builder_;
  graph::NodeId peak_;
  graph::NodeId offset_;
};

} // namespace sennit::import::onnx
