// RNN, GRU and LSTM, unrolled in time: a short sequence whole, and a long one a few steps at a
// time. The inputs of all steps go through one matrix product.
#include "import/onnx/operators.hpp"

#include <strings.h>

namespace sennit::import::onnx {
namespace {

using Names = std::vector<std::string>;

/// Each step is a few kernel launches. A longer sequence becomes a loop.
constexpr int64_t most_steps_in_line = 64;
/// About how many nodes of a model a step amounts to.
constexpr int64_t nodes_per_step = 12;
/// Enough to hide what it costs to start a stage.
constexpr int64_t steps_at_once = 16;

struct Activation {
  std::string op;
  std::vector<Attribute> parameters;
};

/// One direction of a layer. Its states are [batch, hidden]: H, and for an LSTM also C.
struct Cell {
  Call& call;
  Builder& builder;
  int64_t hidden = 0;
  /// [hidden, gates * hidden]
  NodeId weights = 0;
  /// [gates * hidden], for the product with those weights.
  NodeId bias = 0;
  /// [3 * hidden]
  std::optional<NodeId> peepholes;
  std::span<const Activation> activations;
  std::optional<float> clip;
  /// The value of `Kind::variant`.
  bool is_variant = false;

  /// The columns of `count` gates.
  NodeId gates(NodeId all, int64_t first, int64_t count = 1) const {
    return builder.slice(all, builder.shape(all).size() - 1, first * hidden, count * hidden);
  }

  NodeId recur(NodeId state, int64_t first, int64_t count) const {
    const NodeId product = builder.matrix_product(state, gates(weights, first, count));
    return sum_of(builder, product, gates(bias, first, count));
  }

  NodeId apply(size_t index, NodeId input) const {
    const auto& [op, parameters] = activations[index];
    return call.invoke(op, {Value::of(builder, input)}, parameters).node;
  }

  NodeId activate(size_t index, NodeId input) const {
    return apply(index, !clip ? input : builder.map("clip", {input}, [&](const Exprs& x) {
      return minimum(*clip, maximum(-*clip, x[0]));
    }));
  }
};

/// From what the input adds to the gates, and the states, to the next states.
using Step = NodeIds (*)(const Cell& cell, NodeId input, const NodeIds& states);

struct Kind {
  int64_t gates = 1;
  size_t states = 1;
  Names activations;
  Step step = nullptr;
  /// The attribute that changes its formula, if it has one.
  std::string_view variant;
};

/// (1 - share) * a + share * b
NodeId blend(Builder& builder, NodeId share, NodeId a, NodeId b) {
  return builder.map("blend", {share, a, b},
                     [](const Exprs& x) { return multiply_add(1 - x[0], x[1], x[0] * x[2]); });
}

NodeIds rnn_step(const Cell& cell, NodeId input, const NodeIds& states) {
  return {cell.activate(0, sum_of(cell.builder, input, cell.recur(states[0], 0, 1)))};
}

NodeIds gru_step(const Cell& cell, NodeId input, const NodeIds& states) {
  Builder& builder = cell.builder;
  const NodeId both =
      cell.activate(0, sum_of(builder, cell.gates(input, 0, 2), cell.recur(states[0], 0, 2)));
  const NodeId reset = cell.gates(both, 1);
  const NodeId recalled = cell.is_variant ? product_of(builder, reset, cell.recur(states[0], 2, 1))
                                          : cell.recur(product_of(builder, reset, states[0]), 2, 1);
  const NodeId candidate = cell.activate(1, sum_of(builder, cell.gates(input, 2), recalled));
  return {blend(builder, cell.gates(both, 0), candidate, states[0])};
}

NodeIds lstm_step(const Cell& cell, NodeId input, const NodeIds& states) {
  enum { input_gate, output_gate, forget_gate, content };
  Builder& builder = cell.builder;
  const NodeId all = sum_of(builder, input, cell.recur(states[0], 0, 4));
  const auto gate = [&](int64_t index, NodeId memory) {
    NodeId sum = cell.gates(all, index);
    if (cell.peepholes) {
      sum = sum_of(builder, sum, product_of(builder, memory, cell.gates(*cell.peepholes, index)));
    }
    return cell.activate(0, sum);
  };
  const NodeId admitted = gate(input_gate, states[1]);
  const NodeId candidate = cell.activate(1, cell.gates(all, content));
  const NodeId memory =
      cell.is_variant
          ? blend(builder, admitted, states[1], candidate)
          : sum_of(builder, product_of(builder, gate(forget_gate, states[1]), states[1]),
                   product_of(builder, admitted, candidate));
  return {product_of(builder, gate(output_gate, memory), cell.apply(2, memory)), memory};
}

/// The functions that take an alpha or a beta use up those lists in order.
std::vector<Activation> read_activations(Call& call, const Kind& kind, int64_t directions) {
  static const std::map<std::string, size_t> parameter_counts{
      {"Relu", 0},        {"Sigmoid", 0}, {"Softplus", 0},  {"Softsign", 0},
      {"Tanh", 0},        {"Elu", 1},     {"LeakyRelu", 1}, {"ThresholdedRelu", 1},
      {"HardSigmoid", 2}, {"Affine", 2},  {"ScaledTanh", 2}};
  Names defaults;
  for (int64_t i = 0; i < directions; ++i) {
    std::ranges::copy(kind.activations, std::back_inserter(defaults));
  }
  const Names names = call.attribute<Names>("activations").value_or(defaults);
  require(names.size() >= defaults.size(), "expected ", defaults.size(), " activations");
  const Names parameters{"alpha", "beta"};
  std::vector<std::vector<float>> values;
  for (const std::string& name : parameters) {
    values.push_back(
        call.attribute<std::vector<float>>("activation_" + name).value_or(std::vector<float>()));
  }
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    // ONNX Runtime ignores their case.
    const auto known = std::ranges::find_if(parameter_counts, [&](const auto& entry) {
      return strcasecmp(entry.first.c_str(), name.c_str()) == 0;
    });
    if (known == parameter_counts.end()) {
      fail_unsupported("the activation '", name, "' is not supported");
    }
    activations.push_back({known->first});
    for (size_t i = 0; i < known->second; ++i) {
      if (!values[i].empty()) {
        activations.back().parameters.push_back({parameters[i], values[i].front()});
        values[i].erase(values[i].begin());
      }
    }
  }
  return activations;
}

/// What the steps of one direction work on.
struct Course {
  /// As in `Cell`.
  NodeId weights = 0;
  NodeId bias = 0;
  std::optional<NodeId> peepholes;
  /// What the input adds to the gates, [steps, batch, gates * hidden]. Then, if the sequences
  /// differ in length, whether each is still running, [steps, batch, 1].
  NodeIds sequences;
  NodeIds states;
};

/// One direction of a layer, without its tensors.
struct Direction {
  Step step = nullptr;
  int64_t hidden = 0;
  bool is_backwards = false;
  std::vector<Activation> activations;
  std::optional<float> clip;
  bool is_variant = false;

  /// The outputs of all steps, and the last states.
  NodeIds unroll(Call& call, const Course& course) const {
    Builder& builder = call.builder();
    const Cell cell{call,        builder, hidden,    course.weights, course.bias, course.peepholes,
                    activations, clip,    is_variant};
    const auto while_running = [&](int64_t time, NodeId value, NodeId otherwise) {
      return course.sequences.size() == 1
                 ? value
                 : chosen(builder, picked(builder, course.sequences[1], 0, time), value, otherwise);
    };
    const int64_t length = builder.shape(course.sequences[0])[0];
    NodeIds states = course.states;
    NodeIds outputs(length);
    for (int64_t done = 0; done < length; ++done) {
      const int64_t time = is_backwards ? length - 1 - done : done;
      const NodeIds next = step(cell, picked(builder, course.sequences[0], 0, time), states);
      for (size_t i = 0; i < states.size(); ++i) {
        states[i] = while_running(time, next[i], states[i]);
      }
      outputs[time] = while_running(time, next[0], filled(builder, ElementType::f32, 0));
    }
    if (length == 0) {
      // As in ONNX Runtime, no step ends in zeros rather than in the initial states.
      const Sizes shape = builder.shape(states[0]);
      std::ranges::fill(states, filled(builder, ElementType::f32, 0, shape));
      return joined(NodeIds{filled(builder, ElementType::f32, 0, joined({0}, shape))}, states);
    }
    states.insert(states.begin(), stacked(builder, outputs, 0));
    return states;
  }

  /// Likewise, as a loop over `steps_at_once` steps and another over those that are left. A
  /// sequence of open length is one loop over single steps.
  NodeIds roll(Call& call, Course course) const {
    Builder& builder = call.builder();
    const Size length = builder.shape(course.sequences[0])[0];
    if (length.is_open()) {
      const NodeId outputs = loop_over(call, course, 0, length, 1);
      return joined(NodeIds{outputs}, course.states);
    }
    const int64_t rest = length % steps_at_once;
    const int64_t whole = length - rest;
    NodeIds outputs{
        loop_over(call, course, is_backwards ? rest : 0, whole / steps_at_once, steps_at_once)};
    if (rest != 0) {
      outputs.insert(is_backwards ? outputs.begin() : outputs.end(),
                     loop_over(call, course, is_backwards ? 0 : whole, 1, rest));
    }
    return joined(NodeIds{builder.concat(outputs, 0)}, course.states);
  }

  /// Advances the states of `course`, and returns the outputs of those steps.
  NodeId loop_over(Call& call, Course& course, Size start, Size rounds, int64_t steps) const {
    Builder& builder = call.builder();
    const auto in_order = [&](NodeId blocks) {
      return is_backwards ? builder.slice(blocks, 0, rounds - 1, rounds, -1) : blocks;
    };
    NodeIds operands = joined(NodeIds{builder.size(rounds)}, course.states);
    for (const NodeId sequence : course.sequences) {
      const Sizes shape = builder.shape(sequence);
      operands.push_back(in_order(builder.reshape(builder.slice(sequence, 0, start, rounds * steps),
                                                  {rounds, steps, shape[1], shape[2]})));
    }
    graph::Loop loop{.states = course.states.size(),
                     .sequences = course.sequences.size(),
                     .collected = {{call.name()}},
                     .may_unroll = false,
                     .origin = call.op()};
    Closure closure = close_over(call, course, loop);
    closure.body.size = steps * nodes_per_step - 1;
    append(operands, closure.captured);
    loop.body = concrete_body(
        instantiate(closure.body, arguments_of(builder, operands, loop), builder.folder()),
        closure.body);
    course.states = builder.control(std::move(loop), operands);
    const NodeId outputs = course.states.back();
    course.states.pop_back();
    return builder.reshape(in_order(outputs),
                           joined({rounds * steps}, builder.shape(course.states[0])));
  }

  /// `unroll` as the body of a loop.
  Closure close_over(Call& call, const Course& course, const graph::Loop& loop) const {
    const auto value_of = [&](NodeId node) { return Value::of(call.builder(), node); };
    const Arguments captured{value_of(course.weights), value_of(course.bias),
                             course.peepholes ? std::optional(value_of(*course.peepholes))
                                              : std::nullopt};
    const auto part = [self = *this, loop](Call& inner) {
      const size_t first = loop.first_capture();
      Course given{inner.input(first), inner.input(first + 1), inner.optional_input(first + 2)};
      for (size_t i = graph::Loop::first_state; i < first; ++i) {
        (i < loop.first_sequence() ? given.states : given.sequences).push_back(inner.input(i));
      }
      NodeIds results = self.unroll(inner, given);
      std::ranges::rotate(results, results.begin() + 1);
      return results;
    };
    return call.close_over(part, loop.result_count(), captured,
                           is_backwards ? "backward steps" : "forward steps");
  }
};

class Layer {
public:
  Layer(Call& call, const Kind& kind)
      : call_(call), builder_(call.builder()), kind_(kind), is_batch_first_(call.flag("layout")),
        directions_(call.choice<std::vector<bool>>(
            "direction",
            {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}})),
        activations_(read_activations(call, kind, std::ssize(directions_))),
        hidden_(call.integer("hidden_size", require_rank(builder_, call.input(2), 3, "R")[2])),
        input_(floats(0)), shape_(builder_.shape(input_)) {}

  Values run() {
    std::vector<NodeIds> parts(1 + kind_.states);
    for (int64_t direction = 0; direction < std::ssize(directions_); ++direction) {
      const Course course = read_course(direction);
      const NodeIds results = shape_[0].is_open() || shape_[0] > most_steps_in_line
                                  ? describe(direction).roll(call_, course)
                                  : describe(direction).unroll(call_, course);
      for (size_t i = 0; i < parts.size(); ++i) {
        parts[i].push_back(results[i]);
      }
    }
    Values results;
    for (size_t i = 0; i < parts.size(); ++i) {
      const size_t axis = i == 0 ? 1 : 0;
      const NodeId all = stacked(builder_, parts[i], axis);
      results.push_back({is_batch_first_ ? moved_axis(builder_, all, axis + 1, 0) : all,
                         call_.held_input(0).element});
    }
    return results;
  }

private:
  /// The input or an initial state, with the batch as axis 1.
  NodeId floats(size_t index) {
    const NodeId given = as_f32(builder_, call_.input(index));
    require_rank(builder_, given, 3, text("input ", index));
    return is_batch_first_ ? moved_axis(builder_, given, 0, 1) : given;
  }

  /// One direction's part of the weights at `index`, or zeros.
  NodeId parameter(size_t index, int64_t direction, const Sizes& shape, std::string_view name) {
    if (!call_.has_input(index)) {
      return filled(builder_, ElementType::f32, 0, shape);
    }
    const bool is_state = name.starts_with("initial");
    const NodeId all = is_state ? floats(index) : as_f32(builder_, call_.input(index));
    require_shape(builder_, all, joined({std::ssize(directions_)}, shape), name);
    return picked(builder_, all, 0, direction);
  }

  Direction describe(int64_t direction) const {
    const int64_t count = std::ssize(kind_.activations);
    const auto first = activations_.begin() + direction * count;
    return {kind_.step,
            hidden_,
            directions_[direction],
            {first, first + count},
            call_.attribute<float>("clip"),
            !kind_.variant.empty() && call_.flag(kind_.variant)};
  }

  NodeId running_mask() {
    require_shape(builder_, call_.input(4), {shape_[1]}, "sequence_lens");
    call_.require_within(call_.input(4), 0, shape_[0], "lengths");
    const NodeId lengths =
        with_axis(builder_, builder_.convert(call_.input(4), ElementType::i64), 1);
    return builder_.map("is_running", {positions(builder_, shape_[0], 3), lengths},
                        [](const Exprs& x) { return x[0] < x[1]; });
  }

  Course read_course(int64_t direction) {
    const int64_t width = checked_multiply(kind_.gates, hidden_);
    require(call_.has_input(1), "'W' is missing");
    const NodeId recurrent = parameter(2, direction, {width, hidden_}, "R");
    const NodeId weights = parameter(1, direction, {width, shape_[2]}, "W");
    const NodeId biases = parameter(3, direction, {2 * width}, "B");
    Course course{builder_.transpose(recurrent, {1, 0}), builder_.slice(biases, 0, width, width)};
    course.states = {parameter(5, direction, {shape_[1], hidden_}, "initial_h")};
    if (kind_.states == 2) {
      course.states.push_back(parameter(6, direction, {shape_[1], hidden_}, "initial_c"));
      if (call_.has_input(7)) {
        course.peepholes = parameter(7, direction, {3 * hidden_}, "P");
      }
    }
    const NodeId products = builder_.matrix_product(input_, builder_.transpose(weights, {1, 0}));
    course.sequences = {sum_of(builder_, products, builder_.slice(biases, 0, 0, width))};
    if (call_.optional_input(4) && shape_[0] > 0) {
      course.sequences.push_back(running_mask());
      // As in ONNX Runtime, an empty sequence ends in zeros rather than in its initial states.
      const NodeId starts = picked(builder_, course.sequences[1], 0, 0);
      for (NodeId& state : course.states) {
        state = chosen(builder_, starts, state, filled(builder_, ElementType::f32, 0));
      }
    }
    return course;
  }

  Call& call_;
  Builder& builder_;
  const Kind& kind_;
  bool is_batch_first_;
  /// Whether each runs backwards.
  std::vector<bool> directions_;
  std::vector<Activation> activations_;
  int64_t hidden_;
  NodeId input_;
  /// [steps, batch, features]
  Sizes shape_;
};

Lowering layer(Kind kind) {
  return [kind = std::move(kind)](Call& call) { return call.give(Layer(call, kind).run()); };
}

} // namespace

OperatorTable recurrent_operators() {
  return {
      {"GRU", layer({3, 1, {"Sigmoid", "Tanh"}, gru_step, "linear_before_reset"})},
      {"LSTM", layer({4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step, "input_forget"})},
      {"RNN", layer({1, 1, {"Tanh"}, rnn_step})},
  };
}

} // namespace sennit::import::onnx
