// If, Loop and Scan. A branch whose condition is constant is inlined, and all else becomes control
// nodes.
#include "import/onnx/operators.hpp"

#include <algorithm>

namespace sennit::import::onnx {
namespace {

using enum ElementType;

using graph::Loop;

Subgraph read_graph(Call& call, std::string_view name) {
  return required(call.attribute<Subgraph>(name), name);
}

void require_inputs(const Graph& body, size_t count) {
  require(body.inputs.size() == count, "the subgraph takes ", body.inputs.size(),
          " inputs, expected ", count);
}

/// From `first` on, in the types that the model gives them.
NodeIds plain_inputs(Call& call, size_t first) {
  NodeIds nodes;
  for (size_t index = first; index < call.input_count(); ++index) {
    const Value& value = call.held_input(index);
    nodes.push_back(value.as(call.builder(), value.element));
  }
  return nodes;
}

NodeIds branch(Call& call) {
  Builder& builder = call.builder();
  const Subgraph if_true = read_graph(call, "then_branch");
  const Subgraph if_false = read_graph(call, "else_branch");
  const auto checked = [&](const Subgraph& subgraph) {
    require_inputs(*subgraph, 0);
    require_length("outputs", subgraph->outputs.size(), call.output_count());
    return subgraph.get();
  };
  const NodeId condition = call.input(0);
  if (const std::optional<Tensor> known = builder.value(condition)) {
    return call.give(call.inline_graph(*checked(runtime::is_true(*known) ? if_true : if_false)));
  }
  const std::vector<Closure> bodies =
      call.close_over({{checked(if_true), "first branch"}, {checked(if_false), "second branch"}});
  return call.give_plain(builder.control(graph::If{bodies[0].share(), bodies[1].share()},
                                         joined(NodeIds{condition}, bodies[0].captured)));
}

/// An open size cannot be learned without a round, and is taken to be 0.
std::vector<runtime::LoopOutput> outputs_after(const Graph& body, size_t states) {
  require(body.outputs.size() >= states, "the body has too few outputs");
  std::vector<runtime::LoopOutput> outputs;
  for (const TensorInfo& output : std::span(body.outputs).subspan(states)) {
    outputs.push_back({output.name, {output.element, {}}});
    for (const Dimension& dimension : output.shape.value_or(std::vector<Dimension>())) {
      outputs.back().declared.shape.push_back(dimension.size.value_or(0));
    }
  }
  return outputs;
}

/// A loop's body gets its round and its condition in the rank that it declares.
Sizes single_element_shape(const TensorInfo& declared) {
  return Sizes(declared.shape ? declared.shape->size() : 0, 1);
}

/// Whether the body gives back the condition that it gets.
bool keeps_condition(const Graph& body) {
  const std::string& taken = body.inputs[1].name;
  const std::string& given = body.outputs[0].name;
  return given == taken || std::ranges::any_of(body.nodes, [&](const Node& node) {
           return node.op == "Identity" && node.inputs == std::vector{taken} &&
                  node.outputs == std::vector{given};
         });
}

/// The condition is the first state. ONNX says to ignore the body's if the node has none, but ONNX
/// Runtime heeds it always.
NodeIds loop(Call& call) {
  Builder& builder = call.builder();
  const Subgraph body = read_graph(call, "body");
  const NodeIds states = plain_inputs(call, 2);
  require_inputs(*body, states.size() + 2);
  require(!body->outputs.empty(), "the body has no outputs");
  if (!call.has_input(0) && !call.has_input(1) && keeps_condition(*body)) {
    fail_unsupported("with neither a trip count nor a condition, it never ends");
  }
  const NodeId count = call.has_input(0) ? call.input(0) : builder.size(Loop::endless);
  require(volume(builder.shape(count)) == 1, "input 0 is ", builder.type(count),
          ", expected one element");
  const NodeId condition = call.has_input(1) ? call.input(1) : filled(builder, boolean, 1);
  runtime::require_condition(builder.type(condition));
  const std::optional<Tensor> known = builder.value(condition);
  const Sizes condition_shape = single_element_shape(body->inputs[1]);

  Closure closure = call.close_over({{body.get(), "body"}})[0];
  closure.body.lower = [lower = closure.body.lower,
                        round_shape = single_element_shape(body->inputs[0]),
                        condition_shape](Builder& inner, NodeIds inputs) {
    inputs[0] = inner.reshape(inputs[0], round_shape);
    inputs[1] = inner.reshape(inputs[1], condition_shape);
    return lower(inner, inputs);
  };
  const Loop node{.body = closure.share(),
                  .states = states.size() + 1,
                  .collected = outputs_after(*body, states.size() + 1),
                  .is_conditional = !(known && runtime::is_true(*known) && keeps_condition(*body))};
  const NodeIds first{builder.reshape(builder.convert(count, i64), {}),
                      builder.reshape(condition, condition_shape)};
  const NodeIds results = builder.control(node, joined(joined(first, states), closure.captured));
  return call.give_plain(part_of(results, 1, results.size()));
}

Integers list_attribute(Call& call, std::string_view name, size_t count) {
  Integers values = call.attribute<Integers>(name).value_or(Integers(count, 0));
  require_length(name, values.size(), count);
  return values;
}

/// A loop over the first axis of sequences, with views before and after it.
struct Scan {
  std::string name;
  Loop loop;
  /// By sequence.
  Integers input_axes;
  Integers reads_backwards;
  /// By collected output.
  Integers output_axes;
  Integers prepends;

  static NodeId reversed(Builder& builder, NodeId sequence) {
    const Size length = builder.shape(sequence)[0];
    return builder.slice(sequence, 0, length - 1, length, -1);
  }

  /// From the states, the sequences and the captures.
  NodeIds lower(Builder& builder, NodeIds operands) const {
    builder.set_name(name);
    const std::span sequences = std::span(operands).subspan(loop.states, loop.sequences);
    for (size_t i = 0; i < sequences.size(); ++i) {
      NodeId& sequence = sequences[i];
      sequence = moved_axis(builder, sequence,
                            resolve_axis(input_axes[i], builder.shape(sequence).size()), 0);
      sequence = reads_backwards[i] != 0 ? reversed(builder, sequence) : sequence;
      require(builder.shape(sequence)[0] == builder.shape(sequences[0])[0],
              "the sequences differ in length");
    }
    NodeIds results = builder.control(
        loop, joined(NodeIds{builder.size(builder.shape(sequences[0])[0])}, operands));
    for (size_t i = 0; i < loop.collected.size(); ++i) {
      NodeId& collected = results[loop.states + i];
      if (output_axes[i] != 0 || prepends[i] != 0) {
        collected = lower_when_known(builder, arrangement(output_axes[i], prepends[i] != 0),
                                     {collected})[0];
      }
    }
    return results;
  }

  graph::Body arrangement(int64_t axis, bool is_reversed) const {
    graph::Body body{digest_of(loop.body, axis, is_reversed), 1};
    body.lower = [node = name, axis, is_reversed](Builder& builder,
                                                  const NodeIds& inputs) -> NodeIds {
      builder.set_name(node);
      const NodeId ordered = is_reversed ? reversed(builder, inputs[0]) : inputs[0];
      return {moved_axis(builder, ordered, 0, resolve_axis(axis, builder.shape(ordered).size()))};
    };
    return body;
  }

  /// An outer loop over the first axis of the states and sequences.
  NodeIds lower_batched(Builder& builder, const NodeIds& operands) const {
    const Sizes first = builder.shape(operands[0]);
    require(!first.empty() && first[0] > 0, "expected a batch that is not empty");
    graph::Body item{digest_of(loop.body), loop.result_count(), loop.body->cause};
    item.lower = [self = *this](Builder& inner, const NodeIds& inputs) {
      return self.lower(inner, part_of(inputs, 1, inputs.size()));
    };
    const Loop outer{.body = std::make_shared<graph::Body>(item),
                     .sequences = loop.states + loop.sequences,
                     .collected = std::vector<runtime::LoopOutput>(item.results, {name}),
                     .origin = loop.origin};
    return builder.control(outer, joined(NodeIds{builder.size(first[0])}, operands));
  }
};

/// In opset 8 everything has a batch axis, and input 0 holds the lengths.
NodeIds scan(Call& call) {
  const bool is_batched = call.opset() < 9;
  const Subgraph body = read_graph(call, "body");
  const NodeIds inputs = plain_inputs(call, is_batched ? 1 : 0);
  const int64_t count = required(call.attribute<int64_t>("num_scan_inputs"), "num_scan_inputs");
  require(count > 0 && std::cmp_less_equal(count, inputs.size()), "'num_scan_inputs' is ", count);
  require_inputs(*body, inputs.size());

  Closure closure = call.close_over({{body.get(), "body"}})[0];
  closure.body.names.insert(closure.body.names.begin(), "");
  closure.body.lower = [lower = closure.body.lower](Builder& inner, const NodeIds& with_round) {
    return lower(inner, part_of(with_round, 1, with_round.size()));
  };
  const size_t states = inputs.size() - count;
  Scan made{call.name(),
            {.body = closure.share(),
             .states = states,
             .sequences = inputs.size() - states,
             .collected = outputs_after(*body, states),
             .origin = "Scan"}};
  made.input_axes = list_attribute(call, "scan_input_axes", count);
  made.reads_backwards =
      list_attribute(call, is_batched ? "directions" : "scan_input_directions", count);
  made.output_axes = list_attribute(call, "scan_output_axes", made.loop.collected.size());
  made.prepends = list_attribute(call, "scan_output_directions", made.loop.collected.size());
  const NodeIds operands = joined(inputs, closure.captured);
  return call.give_plain(is_batched ? made.lower_batched(call.builder(), operands)
                                    : made.lower(call.builder(), operands));
}

} // namespace

OperatorTable control_operators() {
  return {{"If", branch}, {"Loop", loop}, {"Scan", scan}};
}

} // namespace sennit::import::onnx
