// Recognizes nodes by what they compute, whichever importer made them.
#pragma once

#include "graph/builder.hpp"

namespace sennit::optimize {

/// Whether `node` is a map of `operands` f32 elements with exactly the instructions of `code`.
bool computes(const graph::Node& node, size_t operands, const graph::Builder::ElementCode& code);
/// Whether `node` is a map that is just `op` of its two f32 operands, in their order.
bool computes(const graph::Node& node, kernel::Op op);

/// The value of a constant whose elements are all one element of its storage.
std::optional<double> uniform_value(const graph::Node& node);

struct WithConstant {
  graph::NodeId variable = 0;
  graph::NodeId constant = 0;
};

/// The operands of `node` if it computes `variable op constant`, or for a sum or a product the
/// other way round.
std::optional<WithConstant> with_constant(const graph::Graph& graph, const graph::Node& node,
                                          kernel::Op op);

/// Whether `node` is a constant of [N, C, H, W] that is the same at every pixel.
bool is_per_channel(const graph::Node& node);

/// Whether `node` is a convolution in f32 whose outputs each see the one pixel at their place.
bool is_pointwise_convolution(const graph::Node& node);

graph::NodeId beneath_reshapes(const graph::Graph& graph, graph::NodeId id);

} // namespace sennit::optimize
