// Branches and loops whose course is known while compiling. The loops are unrolled.
#include "import/onnx/operators.hpp"

namespace sennit::import::onnx {
namespace {

Subgraph read_graph(Call& call, std::string_view name) {
  return required(call.attribute<Subgraph>(name), name);
}

bool is_true(Call& call, const Value& condition) {
  const TensorType type = call.builder().type(condition.node);
  require(type.element == ElementType::boolean && element_count(type.shape) == 1,
          "the condition is ", type, ", expected one boolean");
  return call.known(condition.node, "the condition").values<bool>()[0];
}

Values inputs_from(Call& call, size_t first, size_t end) {
  Values values;
  for (size_t index = first; index < end; ++index) {
    values.push_back(call.held_input(index));
  }
  return values;
}

NodeIds branch(Call& call) {
  const Subgraph if_true = read_graph(call, "then_branch");
  const Subgraph if_false = read_graph(call, "else_branch");
  const Graph& taken = is_true(call, call.held_input(0)) ? *if_true : *if_false;
  require_length("outputs", taken.outputs.size(), call.output_count());
  return call.give(call.run_graph(taken, {}));
}

/// What the rounds of a loop give for one output of its body.
struct Series {
  TensorInfo declared;
  Values rounds;

  /// Without a round, only the declaration tells the type.
  Value stack(Builder& builder, int64_t axis) const {
    if (rounds.empty()) {
      return Value::of(builder, builder.constant(Tensor(declared.element, empty_shape(axis))));
    }
    NodeIds parts;
    const ElementType element = rounds.front().element;
    for (const Value& round : rounds) {
      parts.push_back(round.as(builder, element));
    }
    const size_t rank = builder.shape(parts.front()).size() + 1;
    return {stacked(builder, parts, resolve_axis(axis, rank)), element};
  }

  Shape empty_shape(int64_t axis) const {
    const auto is_fixed = [](const Dimension& dimension) { return dimension.size.has_value(); };
    if (!declared.shape || !std::ranges::all_of(*declared.shape, is_fixed)) {
      fail_unsupported("there are no rounds, and '", declared.name, "' declares no fixed shape");
    }
    Shape shape;
    for (const Dimension& dimension : *declared.shape) {
      shape.push_back(*dimension.size);
    }
    shape.insert(shape.begin() + resolve_axis(axis, shape.size() + 1), 0);
    return shape;
  }
};

/// A body whose first outputs return to its first inputs, and whose others are collected.
struct Iteration {
  Iteration(Subgraph graph, Values initial) : body(std::move(graph)), state(std::move(initial)) {
    require(body->outputs.size() >= state.size(), "the body has too few outputs");
    for (const TensorInfo& output : std::span(body->outputs).subspan(state.size())) {
      collected.push_back({output});
    }
  }

  void run(Call& call, const Values& inputs) {
    const Values results = call.run_graph(*body, inputs);
    std::copy_n(results.begin(), state.size(), state.begin());
    for (size_t i = 0; i < collected.size(); ++i) {
      collected[i].rounds.push_back(results[state.size() + i]);
    }
  }

  Subgraph body;
  Values state;
  std::vector<Series> collected;
};

NodeIds loop(Call& call) {
  Builder& builder = call.builder();
  const int64_t limit =
      call.has_input(0) ? call.scalar_input(0).to_integer() : std::numeric_limits<int64_t>::max();
  Values initial = inputs_from(call, 2, call.input_count());
  initial.insert(initial.begin(),
                 call.has_input(1) ? call.held_input(1)
                                   : Value::of(builder, filled(builder, ElementType::boolean, 1)));
  Iteration iteration(read_graph(call, "body"), std::move(initial));
  for (int64_t round = 0; round < limit; ++round) {
    if (call.has_input(1) && !is_true(call, iteration.state.front())) {
      break;
    }
    Values inputs{
        Value::of(builder, builder.scalar(Scalar::from_integer(ElementType::i64, round)))};
    std::ranges::copy(iteration.state, std::back_inserter(inputs));
    iteration.run(call, inputs);
  }
  Values results(iteration.state.begin() + 1, iteration.state.end());
  for (const Series& series : iteration.collected) {
    results.push_back(series.stack(builder, 0));
  }
  return call.give(results);
}

Integers list_attribute(Call& call, std::string_view name, size_t count) {
  Integers values = call.attribute<Integers>(name).value_or(Integers(count, 0));
  require_length(name, values.size(), count);
  return values;
}

/// `inputs` are the initial state and then the sequences.
Values scan_one(Call& call, const Values& inputs) {
  Builder& builder = call.builder();
  const int64_t count = required(call.attribute<int64_t>("num_scan_inputs"), "num_scan_inputs");
  require(count > 0 && count <= std::ssize(inputs), "'num_scan_inputs' is ", count);
  const Integers axes = list_attribute(call, "scan_input_axes", count);
  const Integers is_reversed =
      list_attribute(call, call.opset() < 9 ? "directions" : "scan_input_directions", count);
  const std::span sequences = std::span(inputs).last(count);
  NodeIds by_round;
  for (size_t i = 0; i < sequences.size(); ++i) {
    const NodeId whole = sequences[i].as(builder, sequences[i].element);
    const size_t axis = resolve_axis(axes[i], builder.shape(whole).size());
    by_round.push_back(moved_axis(builder, whole, axis, 0));
    require(builder.shape(by_round[i])[0] == builder.shape(by_round[0])[0],
            "the sequences differ in length");
  }
  Iteration iteration(read_graph(call, "body"), Values(inputs.begin(), inputs.end() - count));
  const int64_t length = builder.shape(by_round[0])[0];
  for (int64_t round = 0; round < length; ++round) {
    Values arguments = iteration.state;
    for (size_t i = 0; i < by_round.size(); ++i) {
      const int64_t position = is_reversed[i] != 0 ? length - 1 - round : round;
      arguments.push_back(Value::of(builder, picked(builder, by_round[i], 0, position)));
    }
    iteration.run(call, arguments);
  }
  std::vector<Series>& collected = iteration.collected;
  const Integers output_axes = list_attribute(call, "scan_output_axes", collected.size());
  const Integers prepends = list_attribute(call, "scan_output_directions", collected.size());
  Values results = iteration.state;
  for (size_t i = 0; i < collected.size(); ++i) {
    if (prepends[i] != 0) {
      std::ranges::reverse(collected[i].rounds);
    }
    results.push_back(collected[i].stack(builder, output_axes[i]));
  }
  return results;
}

/// In opset 8 everything has a batch axis, and input 0 holds the lengths.
Values scan_batch(Call& call) {
  Builder& builder = call.builder();
  const Shape first = builder.shape(call.held_input(1).node);
  require(!first.empty() && first[0] > 0, "expected a batch that is not empty");
  std::vector<Series> outputs;
  for (int64_t item = 0; item < first[0]; ++item) {
    Values inputs = inputs_from(call, 1, call.input_count());
    for (Value& input : inputs) {
      input = Value::of(builder, picked(builder, input.as(builder, input.element), 0, item));
    }
    const Values results = scan_one(call, inputs);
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

NodeIds scan(Call& call) {
  return call.give(call.opset() < 9 ? scan_batch(call)
                                    : scan_one(call, inputs_from(call, 0, call.input_count())));
}

} // namespace

OperatorTable control_operators() {
  return {{"If", branch}, {"Loop", loop}, {"Scan", scan}};
}

} // namespace sennit::import::onnx
