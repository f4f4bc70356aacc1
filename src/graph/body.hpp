// What a control node runs. A concrete body is a graph. A generic one makes a graph for the types
// of its arguments, and does so only while planning: a model, a subgraph that has not met its types
// yet, or the rest of either.
//
//   scores -> Greater -> NonZero -> Gather   becomes   map, host, call(generic body with the
//   Gather)
#pragma once

#include "graph/builder.hpp"

#include <functional>

namespace sennit::graph {

struct Body {
  /// Bodies of one identity give the same graph for the same arguments.
  Digest identity;
  size_t results = 0;
  /// For people: why a stage starts here.
  std::string cause;
  /// In nodes of the model, which decides whether a loop is short enough to unroll.
  int64_t size = 0;
  /// Null for a generic body, which has the members below instead.
  std::shared_ptr<const Graph> graph;

  /// Threads may call it at once. It may refer to its model.
  std::function<NodeIds(Builder& builder, const NodeIds& inputs)> lower;
  /// Of the first inputs.
  std::vector<std::string> names;
  /// The inputs whose elements matter too, and which `lower` should get as constants.
  std::vector<size_t> deciding;
  /// Whether `lower` can do a part of its work while some inputs are open.
  bool takes_open_inputs = false;
};

/// A concrete body, identified by its content, with the cause and the size of `like`.
SharedBody concrete_body(Graph graph, const Body& like);

/// What is known of an argument while planning.
struct Argument {
  OpenType type;
  std::optional<Constant> value;
  /// The elements instead, if they are sizes.
  std::optional<Sizes> sizes;
};

std::vector<Argument> arguments_of(const std::vector<TensorType>& types);
std::vector<Argument> arguments_of(const Builder& builder, const NodeIds& operands);
/// With copies of the values that decide the body.
std::vector<Argument> arguments_of(const Body& body, std::span<const Tensor> inputs);

/// What the body of a loop with these operands gets in any round, if the states keep their types.
std::vector<Argument> arguments_of(const Builder& builder, const NodeIds& operands,
                                   const Loop& loop);

/// The body as a graph, with an input for each argument. It reads known values as constants.
Graph instantiate(const Body& body, const std::vector<Argument>& arguments, Folder& folder);

/// Adds the nodes and checks of `graph` to `builder`, and returns its outputs.
NodeIds splice(Builder& builder, const Graph& graph, const NodeIds& inputs);

/// Lowers a generic body at once, or calls it if an operand is open.
NodeIds lower_when_known(Builder& builder, Body body, const NodeIds& operands);

/// The `cause_of` the control node that gives an open value. Empty for an input.
std::string why_open(const Builder& builder, NodeId value);

} // namespace sennit::graph
