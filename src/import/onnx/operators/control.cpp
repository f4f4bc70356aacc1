// Branches and loops. Those whose course is known while compiling are inlined, and the loops
// unrolled, if that is short. The others are left to the host, which runs their bodies as stages.
#include "import/onnx/host/loops.hpp"
#include "import/onnx/operators.hpp"

#include <limits>
#include <utility>

namespace sennit::import::onnx {
namespace {

using enum ElementType;

/// Planning takes about 0.1 ms a node, and a round on the host costs a few microseconds.
constexpr int64_t most_unrolled_nodes = 1024;
constexpr int64_t endless = std::numeric_limits<int64_t>::max();

Subgraph read_graph(Call& call, std::string_view name) {
  return required(call.attribute<Subgraph>(name), name);
}

bool is_true(Call& call, const Value& condition) {
  host::require_condition(call.builder().type(condition.node));
  return host::is_true(call.known(condition.node, "the condition"));
}

Values inputs_from(Call& call, size_t first, size_t end) {
  Values values;
  for (size_t index = first; index < end; ++index) {
    values.push_back(call.held_input(index));
  }
  return values;
}

/// In the types that the model gives them, followed by what the body captures.
NodeIds operands_of(Builder& builder, const Values& values, const Closure& body) {
  NodeIds operands;
  for (const Value& value : values) {
    operands.push_back(value.as(builder, value.element));
  }
  std::ranges::copy(body.captured, std::back_inserter(operands));
  return operands;
}

NodeIds branch(Call& call) {
  const Subgraph if_true = read_graph(call, "then_branch");
  const Subgraph if_false = read_graph(call, "else_branch");
  const Value condition = call.held_input(0);
  try {
    const Graph& taken = is_true(call, condition) ? *if_true : *if_false;
    require_length("outputs", taken.outputs.size(), call.output_count());
    return call.give(call.run_graph(taken, {}));
  } catch (const Blocked&) {
    require(if_true->inputs.empty() && if_false->inputs.empty(), "a branch takes no inputs");
    const Closure first = call.close_over(*if_true, "first branch");
    const Closure second = call.close_over(*if_false, "second branch");
    NodeIds operands = operands_of(call.builder(), {condition}, first);
    std::ranges::copy(second.captured, std::back_inserter(operands));
    call.leave_to_host(operands, host::Branch{first.routine, second.routine, first.captured.size()},
                       "its course depends on the data");
  }
}

/// What the rounds of a loop give for one output of its body.
struct Series {
  TensorInfo declared;
  Values rounds;

  Value stack(Builder& builder, int64_t axis) const {
    if (rounds.empty()) {
      return Value::of(builder, builder.constant(host::stack({}, axis, declared)));
    }
    NodeIds parts;
    const ElementType element = rounds.front().element;
    for (const Value& round : rounds) {
      parts.push_back(round.as(builder, element));
    }
    const size_t rank = builder.shape(parts.front()).size() + 1;
    return {stacked(builder, parts, resolve_axis(axis, rank)), element};
  }
};

std::vector<TensorInfo> outputs_after(const Graph& body, size_t states) {
  require(body.outputs.size() >= states, "the body has too few outputs");
  return {body.outputs.begin() + static_cast<int64_t>(states), body.outputs.end()};
}

/// A body whose first outputs return to its first inputs, and whose others are collected.
struct Iteration {
  Iteration(const Graph& graph, Values initial) : body(graph), state(std::move(initial)) {
    for (const TensorInfo& output : outputs_after(body, state.size())) {
      collected.push_back({output});
    }
  }

  void run(Call& call, const Values& inputs) {
    const Values results = call.run_graph(body, inputs);
    std::copy_n(results.begin(), state.size(), state.begin());
    for (size_t i = 0; i < collected.size(); ++i) {
      collected[i].rounds.push_back(results[state.size() + i]);
    }
  }

  const Graph& body;
  Values state;
  std::vector<Series> collected;
};

/// Abandons the unrolling of a loop that turns out long.
class Budget {
public:
  explicit Budget(Call& call) : call_(call), start_(call.inlined_nodes()) {}

  void reserve(const Graph& body, int64_t rounds) const {
    const int64_t left = most_unrolled_nodes - (call_.inlined_nodes() - start_);
    if (call_.may_cut() && rounds > left / (std::ssize(body.nodes) + 1)) {
      throw Blocked{};
    }
  }

private:
  Call& call_;
  int64_t start_;
};

/// A loop's body gets its round and its condition in the rank that it declares.
Shape single_element_shape(const TensorInfo& declared) {
  return Shape(declared.shape ? declared.shape->size() : 0, 1);
}

/// `initial` starts with the condition. ONNX says to ignore the body's if the node has none, but
/// ONNX Runtime heeds it always.
Values unroll_loop(Call& call, const Graph& body, const Values& initial) {
  Builder& builder = call.builder();
  const int64_t limit = call.has_input(0) ? call.scalar_input(0).to_integer() : endless;
  const Budget budget(call);
  Iteration iteration(body, initial);
  for (int64_t round = 0; round < limit; ++round) {
    if (!is_true(call, iteration.state.front())) {
      break;
    }
    budget.reserve(body, limit == endless ? 1 : limit - round);
    Values inputs{Value::of(builder, builder.scalar(Scalar::from_integer(i64, round)))};
    std::ranges::copy(iteration.state, std::back_inserter(inputs));
    for (const size_t i : {0, 1}) {
      inputs[i].node = builder.reshape(inputs[i].node, single_element_shape(body.inputs[i]));
    }
    iteration.run(call, inputs);
  }
  Values results(iteration.state.begin() + 1, iteration.state.end());
  for (const Series& series : iteration.collected) {
    results.push_back(series.stack(builder, 0));
  }
  return results;
}

void require_inputs(const Graph& body, size_t count) {
  require(body.inputs.size() == count, "the subgraph takes ", body.inputs.size(),
          " inputs, expected ", count);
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

NodeIds loop(Call& call) {
  Builder& builder = call.builder();
  const Subgraph body = read_graph(call, "body");
  Values inputs = inputs_from(call, 2, call.input_count());
  inputs.insert(inputs.begin(), call.has_input(1)
                                    ? call.held_input(1)
                                    : Value::of(builder, filled(builder, boolean, 1)));
  require_inputs(*body, inputs.size() + 1);
  require(!body->outputs.empty(), "the body has no outputs");
  if (!call.has_input(0) && !call.has_input(1) && keeps_condition(*body)) {
    fail_unsupported("with neither a trip count nor a condition, it never ends");
  }
  try {
    return call.give(unroll_loop(call, *body, inputs));
  } catch (const Blocked&) {
    const Closure closure = call.close_over(*body, "body");
    const host::Loop rolled{closure.routine, inputs.size(), outputs_after(*body, inputs.size()),
                            single_element_shape(body->inputs[0]),
                            single_element_shape(body->inputs[1])};
    const NodeId limit =
        call.has_input(0) ? call.input(0) : builder.scalar(Scalar::from_integer(i64, endless));
    inputs.insert(inputs.begin(), Value::of(builder, limit));
    call.leave_to_host(operands_of(builder, inputs, closure), rolled,
                       "it is long, or its course depends on the data");
  }
}

Integers list_attribute(Call& call, std::string_view name, size_t count) {
  Integers values = call.attribute<Integers>(name).value_or(Integers(count, 0));
  require_length(name, values.size(), count);
  return values;
}

/// All but the body's routine.
host::Scan read_scan(Call& call, const Graph& body, size_t inputs) {
  const int64_t count = required(call.attribute<int64_t>("num_scan_inputs"), "num_scan_inputs");
  require(count > 0 && std::cmp_less_equal(count, inputs), "'num_scan_inputs' is ", count);
  host::Scan scan{.states = inputs - count, .is_batched = call.opset() < 9};
  scan.collected = outputs_after(body, scan.states);
  scan.input_axes = list_attribute(call, "scan_input_axes", count);
  scan.reads_backwards =
      list_attribute(call, scan.is_batched ? "directions" : "scan_input_directions", count);
  scan.output_axes = list_attribute(call, "scan_output_axes", scan.collected.size());
  scan.prepends = list_attribute(call, "scan_output_directions", scan.collected.size());
  return scan;
}

/// `inputs` are the initial state and then the sequences.
Values unroll_scan(Call& call, const Graph& body, const host::Scan& scan, const Values& inputs,
                   const Budget& budget) {
  Builder& builder = call.builder();
  const std::span sequences = std::span(inputs).subspan(scan.states);
  NodeIds by_round;
  for (size_t i = 0; i < sequences.size(); ++i) {
    const NodeId whole = sequences[i].as(builder, sequences[i].element);
    const size_t axis = resolve_axis(scan.input_axes[i], builder.shape(whole).size());
    by_round.push_back(moved_axis(builder, whole, axis, 0));
    require(builder.shape(by_round[i])[0] == builder.shape(by_round[0])[0],
            "the sequences differ in length");
  }
  Iteration iteration(body, Values(inputs.begin(), inputs.end() - std::ssize(sequences)));
  const int64_t length = builder.shape(by_round[0])[0];
  for (int64_t round = 0; round < length; ++round) {
    budget.reserve(body, length - round);
    Values arguments = iteration.state;
    for (size_t i = 0; i < by_round.size(); ++i) {
      const int64_t position = scan.reads_backwards[i] != 0 ? length - 1 - round : round;
      arguments.push_back(Value::of(builder, picked(builder, by_round[i], 0, position)));
    }
    iteration.run(call, arguments);
  }
  std::vector<Series>& collected = iteration.collected;
  Values results = iteration.state;
  for (size_t i = 0; i < collected.size(); ++i) {
    if (scan.prepends[i] != 0) {
      std::ranges::reverse(collected[i].rounds);
    }
    results.push_back(collected[i].stack(builder, scan.output_axes[i]));
  }
  return results;
}

Values unroll_batch(Call& call, const Graph& body, const host::Scan& scan, const Values& batches,
                    const Budget& budget) {
  Builder& builder = call.builder();
  const Shape first = builder.shape(batches[0].node);
  require(!first.empty() && first[0] > 0, "expected a batch that is not empty");
  std::vector<Series> outputs;
  for (int64_t item = 0; item < first[0]; ++item) {
    Values inputs = batches;
    for (Value& input : inputs) {
      input = Value::of(builder, picked(builder, input.as(builder, input.element), 0, item));
    }
    const Values results = unroll_scan(call, body, scan, inputs, budget);
    outputs.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      outputs[i].rounds.push_back(results[i]);
    }
  }
  Values results;
  for (const Series& series : outputs) {
    results.push_back(series.stack(builder, 0));
  }
  return results;
}

/// In opset 8 everything has a batch axis, and input 0 holds the lengths.
NodeIds scan(Call& call) {
  const Subgraph body = read_graph(call, "body");
  const Values inputs = inputs_from(call, call.opset() < 9 ? 1 : 0, call.input_count());
  host::Scan rolled = read_scan(call, *body, inputs.size());
  try {
    const auto unroll = rolled.is_batched ? unroll_batch : unroll_scan;
    return call.give(unroll(call, *body, rolled, inputs, Budget(call)));
  } catch (const Blocked&) {
    require_inputs(*body, inputs.size());
    const Closure closure = call.close_over(*body, "body");
    rolled.body = closure.routine;
    call.leave_to_host(operands_of(call.builder(), inputs, closure), rolled,
                       "it is long, or its body depends on the data");
  }
}

} // namespace

OperatorTable control_operators() {
  return {{"If", branch}, {"Loop", loop}, {"Scan", scan}};
}

} // namespace sennit::import::onnx
