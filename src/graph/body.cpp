#include "graph/body.hpp"

#include <algorithm>

namespace sennit::graph {

SharedBody concrete_body(Graph graph, const Body& like) {
  const auto shared = std::make_shared<const Graph>(std::move(graph));
  return std::make_shared<Body>(digest_of(*shared, like.cause), shared->outputs.size(), like.cause,
                                like.size, shared);
}

std::vector<Argument> arguments_of(const std::vector<TensorType>& types) {
  std::vector<Argument> arguments;
  arguments.reserve(types.size());
  for (const TensorType& type : types) {
    arguments.push_back({type});
  }
  return arguments;
}

std::vector<Argument> arguments_of(const Body& body, std::span<const Tensor> inputs) {
  std::vector<Argument> arguments = arguments_of(runtime::types_of(inputs));
  for (const size_t position : body.deciding) {
    arguments[position].value = Constant::of(inputs[position].clone());
  }
  return arguments;
}

std::vector<Argument> arguments_of(const Builder& builder, const NodeIds& operands) {
  std::vector<Argument> arguments;
  for (const NodeId id : operands) {
    const Node& node = builder[id];
    const auto* constant = node.as<Constant>();
    arguments.push_back(
        {node.is_open ? OpenType() : node.type,
         constant != nullptr ? std::optional(*constant) : std::nullopt,
         node.is<SizeList>() ? std::optional(node.as<SizeList>()->values) : std::nullopt});
  }
  return arguments;
}

std::vector<Argument> arguments_of(const Builder& builder, const NodeIds& operands,
                                   const Loop& loop) {
  std::vector<Argument> arguments = arguments_of(builder, operands);
  for (size_t i = 0; i < loop.first_capture(); ++i) {
    SizedType type = builder.type(operands[i]);
    if (i >= loop.first_sequence()) {
      type.shape.erase(type.shape.begin());
    }
    arguments[i] = {std::move(type)};
  }
  return arguments;
}

Graph instantiate(const Body& body, const std::vector<Argument>& arguments, Folder& folder) {
  Builder builder(folder);
  NodeIds inputs;
  for (size_t i = 0; i < arguments.size(); ++i) {
    builder.set_name(i < body.names.size() ? body.names[i] : "");
    const OpenType& type = arguments[i].type;
    inputs.push_back(type ? builder.input(*type) : builder.open_input());
    if (const std::optional<Constant>& value = arguments[i].value) {
      inputs.back() = builder.constant(*value);
    } else if (const std::optional<Sizes>& sizes = arguments[i].sizes; type && sizes) {
      inputs.back() = builder.sizes(*type, *sizes);
    }
  }
  return builder.finish(body.graph ? splice(builder, *body.graph, inputs)
                                   : body.lower(builder, inputs));
}

NodeIds splice(Builder& builder, const Graph& graph, const NodeIds& inputs) {
  NodeIds counterparts;
  for (Node node : graph.nodes) {
    node.renumber(counterparts);
    builder.set_name(node.name);
    const auto* input = node.as<Input>();
    counterparts.push_back(input != nullptr ? inputs[input->index] : builder.add(std::move(node)));
  }
  return builder.adopt_results(graph, counterparts);
}

NodeIds lower_when_known(Builder& builder, Body body, const NodeIds& operands) {
  const auto open = std::ranges::find_if(operands, [&](NodeId id) { return builder[id].is_open; });
  if (open == operands.end()) {
    return body.lower(builder, operands);
  }
  body.cause = why_open(builder, *open);
  return builder.control(Call{std::make_shared<Body>(std::move(body))}, operands);
}

std::string why_open(const Builder& builder, NodeId value) {
  const Node& node = builder[builder[value].is<Result>() ? builder[value].operands[0] : value];
  return node.is_control() ? cause_of(node) : "";
}

} // namespace sennit::graph
