// Linear quantization, in which an integer q stands for (q - zero_point) * scale.
#pragma once

#include "graph/builder.hpp"

namespace sennit::import::onnx {

/// Both have one shape, which broadcasts to that of the integers.
struct Quantization {
  /// Of f32.
  graph::NodeId scale = 0;
  /// Of the integers' type.
  graph::NodeId zero_point = 0;
};

/// The usual kind for activations: one constant, positive scale and one constant zero point.
struct PerTensor {
  float scale = 1;
  int64_t zero_point = 0;
};

std::optional<PerTensor> per_tensor(const graph::Builder& builder,
                                    const Quantization& quantization);

/// From f32: divides, rounds ties to even, adds the zero point and saturates.
graph::NodeId quantize(graph::Builder& builder, graph::NodeId input,
                       const Quantization& quantization);
/// To f32.
graph::NodeId dequantize(graph::Builder& builder, graph::NodeId integers,
                         const Quantization& quantization);
/// The integers less the zero point, in f32.
graph::NodeId center(graph::Builder& builder, graph::NodeId integers, int64_t zero_point);

} // namespace sennit::import::onnx
