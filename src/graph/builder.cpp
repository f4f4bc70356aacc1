// The builder's core: what happens to every node on its way into the graph, and maps.
#include "graph/builder.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/stop.hpp"
#include "graph/size_lists.hpp"
#include "graph/types.hpp"

#include <algorithm>
#include <utility>

namespace sennit::graph {
namespace {

bool is_narrow_float(ElementType element) {
  return is_float(element) && size_of(element) < 4;
}

Reducer reducer_of(const Node& node) {
  if (const auto* pool = node.as<Pool>()) {
    return pool->reducer;
  }
  const auto* reduce = node.as<Reduce>();
  return reduce != nullptr ? reduce->reducer : Reducer::sum;
}

/// Makes a view of a view of the same kind read the inner one's operand. Slices stay apart, since
/// each is a split that placement decides on and reports by name.
void collapse(const Graph& graph, Node& view) {
  const Node& inner = graph[view.operands[0]];
  if (view.is<Slice>() || inner.operation.index() != view.operation.index()) {
    return;
  }
  if (const auto* first = inner.as<Transpose>()) {
    Axes& second = std::get<Transpose>(view.operation).permutation;
    second = permuted(first->permutation, second);
  }
  view.operands = inner.operands;
}

bool changes_nothing(const Graph& graph, const Node& view) {
  const View dense = View::dense(graph[view.operands[0]].type.shape);
  return apply_view(view, dense) == dense;
}

} // namespace

Sizes broadcast_shapes(const Sizes& a, const Sizes& b) {
  const Sizes& shorter = a.size() < b.size() ? a : b;
  Sizes result = a.size() < b.size() ? b : a;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    Size& extent = result[result.size() - shorter.size() + axis];
    extent = extent == 1 ? shorter[axis] : extent;
    require(shorter[axis] == extent || shorter[axis] == 1, "the shapes ", a, " and ", b,
            " do not broadcast together");
  }
  return result;
}

NodeIds Builder::adopt_results(const Graph& graph, const NodeIds& counterparts) {
  for (const Check& check : graph.checks) {
    add_check({counterparts[check.offender], check.expectation});
  }
  NodeIds outputs;
  for (const NodeId id : graph.outputs) {
    outputs.push_back(counterparts[id]);
  }
  return outputs;
}

void Builder::roll_back(Checkpoint checkpoint) {
  graph_.nodes.resize(checkpoint.nodes);
  graph_.checks.resize(checkpoint.checks);
}

Graph Builder::finish(const NodeIds& outputs) {
  Graph all = std::exchange(graph_, {});
  std::vector<bool> needed(all.size());
  for (const NodeId id : outputs) {
    needed[id] = true;
  }
  for (const Check& check : all.checks) {
    needed[check.offender] = true;
  }
  for (NodeId id = all.size(); id-- > 0;) {
    if (needed[id]) {
      for (const NodeId operand : all[id].all_operands()) {
        needed[operand] = true;
      }
    }
  }
  NodeIds new_ids(all.size());
  graph_.nodes.reserve(all.size());
  for (NodeId id = 0; id < all.size(); ++id) {
    if (needed[id] || all[id].is<Input>()) {
      all.nodes[id].renumber(new_ids);
      new_ids[id] = append(std::move(all.nodes[id]));
    }
  }
  all.outputs = outputs;
  graph_.outputs = adopt_results(all, new_ids);
  return std::exchange(graph_, {});
}

std::optional<Tensor> Builder::value(NodeId id) const {
  const auto* constant = graph_[id].as<Constant>();
  return constant != nullptr && !constant->view.is_open() ? std::optional(constant->dense())
                                                          : std::nullopt;
}

NodeId Builder::add(Node node) {
  const auto is_empty_node = [&](NodeId id) { return is_empty(graph_[id].type); };
  const auto is_constant = [&](NodeId id) { return graph_[id].is<Constant>(); };
  if (node.name.empty()) {
    node.name = name_;
  }
  if (node.is<Input, Constant, SizeList, Entropy>() || node.is_from_shader() || node.is_control()) {
    return append(std::move(node));
  }
  if (is_empty(node.type)) {
    return add_constant(Constant::filled({node.type.element}, node.type.shape), node.name);
  }
  if (node.is<Concat>()) {
    std::erase_if(node.operands, is_empty_node);
    if (node.operands.size() == 1) {
      return node.operands[0];
    }
  } else if (node.is_view()) {
    collapse(graph_, node);
    if (changes_nothing(graph_, node)) {
      return node.operands[0];
    }
  } else if (std::ranges::any_of(node.operands, is_empty_node)) {
    return add_reduction_of_nothing(node);
  }
  if (std::ranges::all_of(node.all_operands(), is_constant)) {
    // The evaluator trusts the types, and the verifier will never see this node.
    ensure(result_type(graph_, node) == node.type, "the ", name_of(node.operation), " \"",
           node.name, "\" does not give ", node.type);
    if (const std::optional<Constant> folded = folder_->fold(graph_, node)) {
      return add_constant(*folded, node.name);
    }
  } else if (std::ranges::any_of(node.operands,
                                 [&](NodeId id) { return graph_[id].is<SizeList>(); })) {
    if (const std::optional<Sizes> values = fold_integers(graph_, node)) {
      return sizes(node.type, *values);
    }
  }
  return append(std::move(node));
}

NodeId Builder::append(Node node) {
  const NodeId id = graph_.size();
  throw_if_stopped();
  limits::nodes.check(id + 1);
  if (const auto* input = node.as<Input>()) {
    graph_.inputs.resize(std::max(graph_.inputs.size(), input->index + 1));
    graph_.inputs[input->index] = id;
  }
  graph_.nodes.push_back(std::move(node));
  return id;
}

NodeId Builder::apply(Operation operation, NodeIds operands, Sizes shape) {
  Node node{std::move(operation), std::move(operands), {ElementType::f32, std::move(shape)}};
  infer_type(graph_, node);
  return add(std::move(node));
}

NodeIds Builder::add_with_results(Node node) {
  infer_type(graph_, node);
  const size_t count = node.result_count();
  NodeIds results;
  if (count > 0) {
    results.push_back(add(std::move(node)));
  }
  for (size_t index = 1; index < count; ++index) {
    results.push_back(apply(Result{index}, {results[0]}));
  }
  return results;
}

NodeIds Builder::control(Operation operation, const NodeIds& operands) {
  Node node{std::move(operation), operands};
  const auto* host = node.as<Host>();
  if (host == nullptr || !std::ranges::all_of(operands, [&](NodeId id) {
        return graph_[id].is<Constant>() && !graph_[id].has_open_sizes();
      })) {
    return add_with_results(std::move(node));
  }
  std::vector<Tensor> values;
  for (const NodeId id : operands) {
    values.push_back(graph_[id].as<Constant>()->aligned());
  }
  NodeIds results;
  for (const Tensor& result : host->op.run(values)) {
    results.push_back(constant(result));
  }
  return results;
}

NodeId Builder::add_constant(const Constant& constant, std::string name) {
  SizedType type{constant.storage.element(), constant.view.shape()};
  require_within_limits(type);
  return append({constant, {}, std::move(type), std::move(name)});
}

/// Only a reduction, a pool, a convolution or a matrix product makes elements out of none.
NodeId Builder::add_reduction_of_nothing(const Node& node) {
  const kernel::SharedFunction& epilogue = node.epilogue.function;
  const ElementType element =
      epilogue ? epilogue->type_of(epilogue->body.parameters[0]).element : node.type.element;
  const NodeId result = add_constant(
      Constant::filled(identity_of(reducer_of(node), element), node.type.shape), node.name);
  if (!epilogue) {
    return result;
  }
  NodeIds operands = node.epilogue.operands;
  operands.insert(operands.begin(), result);
  return add({Map{epilogue}, operands, node.type, node.name});
}

NodeId Builder::input(const SizedType& type) {
  Node node{Input{graph_.inputs.size()}, {}, type};
  infer_type(graph_, node);
  return add(std::move(node));
}

NodeId Builder::open_input() {
  return add({.operation = Input{graph_.inputs.size()}, .is_open = true});
}

NodeId Builder::iota(const SizedType& type) {
  require_within_limits(type);
  return add({Iota{}, {}, type});
}

NodeId Builder::constant(const Constant& constant) {
  return add_constant(constant, name_);
}

NodeId Builder::scalar(Scalar value) {
  return constant(Constant::filled(value, {}));
}

NodeId Builder::sizes(const SizedType& type, const Sizes& values) {
  if (values.is_open()) {
    ensure(std::ssize(values) <= SizeList::longest, "too many sizes for a list");
    return add({SizeList{values}, {}, type});
  }
  const Tensor tensor(type);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    Scalar::from_integer(type.element, values[i]).store(tensor.data(), i);
  }
  return constant(tensor);
}

NodeId Builder::map(const std::string& function_name, const NodeIds& operands,
                    const ElementCode& code) {
  return add_map(function_name, operands, [&](kernel::Exprs elements) {
    std::optional<ElementType> narrow;
    for (kernel::Expr& element : elements) {
      if (is_narrow_float(element.type().element)) {
        narrow = narrow.value_or(element.type().element);
        element = kernel::convert(element, ElementType::f32);
      }
    }
    const kernel::Expr result = code(elements);
    const bool is_f32 = result.type().element == ElementType::f32;
    return narrow && is_f32 ? kernel::convert(result, *narrow) : result;
  });
}

NodeId Builder::convert(NodeId input, ElementType element) {
  if (graph_[input].type.element == element) {
    return input;
  }
  return add_map("convert", {input}, [&](const kernel::Exprs& elements) {
    return kernel::convert(elements[0], element);
  });
}

NodeId Builder::add_map(const std::string& function_name, NodeIds operands,
                        const ElementCode& code) {
  require(!operands.empty(), function_name, " expects at least one operand");
  kernel::Builder function(function_name);
  kernel::Exprs elements;
  Sizes common;
  for (const NodeId operand : operands) {
    elements.push_back(function.parameter({graph_[operand].type.element}));
    common = broadcast_shapes(common, graph_[operand].type.shape);
  }
  const Map operation{std::make_shared<kernel::Function>(function.finish({code(elements)}))};
  for (NodeId& operand : operands) {
    operand = broadcast(operand, common);
  }
  return apply(operation, std::move(operands), common);
}

NodeId Builder::widen(NodeId input) {
  return is_narrow_float(graph_[input].type.element) ? convert(input, ElementType::f32) : input;
}

NodeId Builder::narrow(NodeId result, ElementType original) {
  return is_narrow_float(original) ? convert(result, original) : result;
}

} // namespace sennit::graph
