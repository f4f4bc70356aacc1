#include "import/onnx/host/loops.hpp"

#include "import/onnx/call.hpp"
#include "import/onnx/tensors.hpp"
#include "io/conversion.hpp"

#include <algorithm>
#include <utility>

namespace sennit::import::onnx::host {
namespace {

Tensors part_of(const Tensors& tensors, size_t begin, size_t end) {
  const std::span part = std::span(tensors).subspan(begin, end - begin);
  return {part.begin(), part.end()};
}

void append(Tensors& tensors, const Tensors& more) {
  tensors.insert(tensors.end(), more.begin(), more.end());
}

/// A body whose first outputs are its next states, and whose others are collected.
struct Iteration {
  Tensors state;
  std::vector<Tensors> collected;

  void run(Machine& machine, const Routine& body, Tensors inputs) {
    Tensors results = machine.run(body, std::move(inputs));
    std::move(results.begin(), results.begin() + std::ssize(state), state.begin());
    for (size_t i = 0; i < collected.size(); ++i) {
      collected[i].push_back(std::move(results[state.size() + i]));
    }
  }
};

Tensors scan_one(Machine& machine, const Scan& scan, const Tensors& inputs,
                 const Tensors& captured) {
  Tensors sequences = part_of(inputs, scan.states, inputs.size());
  for (size_t i = 0; i < sequences.size(); ++i) {
    const size_t axis = resolve_axis(scan.input_axes[i], sequences[i].shape().size());
    sequences[i] = moved_axis(sequences[i], axis, 0);
    require(sequences[i].shape()[0] == sequences[0].shape()[0], "the sequences differ in length");
  }
  Iteration iteration{part_of(inputs, 0, scan.states), std::vector<Tensors>(scan.collected.size())};
  const int64_t length = sequences[0].shape()[0];
  for (int64_t round = 0; round < length; ++round) {
    Tensors arguments = captured;
    append(arguments, iteration.state);
    for (size_t i = 0; i < sequences.size(); ++i) {
      arguments.push_back(
          picked(sequences[i], scan.reads_backwards[i] != 0 ? length - 1 - round : round));
    }
    iteration.run(machine, scan.body, std::move(arguments));
  }
  Tensors results = iteration.state;
  for (size_t i = 0; i < scan.collected.size(); ++i) {
    if (scan.prepends[i] != 0) {
      std::ranges::reverse(iteration.collected[i]);
    }
    results.push_back(stack(iteration.collected[i], scan.output_axes[i], scan.collected[i]));
  }
  return results;
}

/// The outputs of all steps, and the last states.
Tensors recur(Machine& machine, const Recurrence& layer, const Recurrence::Direction& direction,
              const Tensors& operands) {
  const size_t first_state = direction.captured + layer.sequences;
  const int64_t length = operands[direction.captured].shape()[0];
  Tensors results = part_of(operands, first_state, operands.size());
  const Tensor outputs(ElementType::f32, joined({length}, results[0].shape()));
  for (int64_t done = 0; done < length; done += layer.steps_at_once) {
    const int64_t count = std::min(layer.steps_at_once, length - done);
    const int64_t start = direction.is_backwards ? length - done - count : done;
    Tensors arguments = part_of(operands, 0, direction.captured);
    for (size_t i = direction.captured; i < first_state; ++i) {
      arguments.push_back(sliced(operands[i], start, count));
    }
    append(arguments, results);
    results = machine.run(direction.steps, std::move(arguments));
    std::copy_n(results[0].data(), results[0].bytes(), sliced(outputs, start, count).data());
    results.erase(results.begin());
  }
  results.insert(results.begin(), outputs);
  return results;
}

} // namespace

void require_condition(const TensorType& type) {
  require(type.element == ElementType::boolean && element_count(type.shape) == 1,
          "the condition is ", type, ", expected one boolean");
}

bool is_true(const Tensor& condition) {
  require_condition(condition.type());
  return *condition.data() != std::byte{0};
}

Tensors Branch::operator()(Machine& machine, const Tensors& operands) const {
  const size_t middle = 1 + captured_if_true;
  return is_true(operands[0]) ? machine.run(if_true, part_of(operands, 1, middle))
                              : machine.run(if_false, part_of(operands, middle, operands.size()));
}

Tensors Loop::operator()(Machine& machine, const Tensors& operands) const {
  const int64_t limit = Scalar::load(operands[0].element(), operands[0].data(), 0).to_integer();
  Iteration iteration{part_of(operands, 1, 1 + states), std::vector<Tensors>(collected.size())};
  for (int64_t round = 0; round < limit && is_true(iteration.state[0]); ++round) {
    Tensors arguments = part_of(operands, 1 + states, operands.size());
    arguments.emplace_back(ElementType::i64, round_shape).values<int64_t>()[0] = round;
    iteration.state[0] = iteration.state[0].reshaped(condition_shape);
    append(arguments, iteration.state);
    iteration.run(machine, body, std::move(arguments));
  }
  Tensors results = part_of(iteration.state, 1, states);
  for (size_t i = 0; i < collected.size(); ++i) {
    results.push_back(stack(iteration.collected[i], 0, collected[i]));
  }
  return results;
}

Tensors Scan::operator()(Machine& machine, const Tensors& operands) const {
  const size_t count = states + input_axes.size();
  const Tensors captured = part_of(operands, count, operands.size());
  if (!is_batched) {
    return scan_one(machine, *this, part_of(operands, 0, count), captured);
  }
  std::vector<Tensors> by_output(states + collected.size());
  for (int64_t item = 0; item < operands[0].shape()[0]; ++item) {
    Tensors inputs;
    for (size_t i = 0; i < count; ++i) {
      inputs.push_back(picked(operands[i], item));
    }
    const Tensors results = scan_one(machine, *this, inputs, captured);
    for (size_t i = 0; i < results.size(); ++i) {
      by_output[i].push_back(results[i]);
    }
  }
  Tensors results;
  for (const Tensors& items : by_output) {
    results.push_back(stack(items, 0, {}));
  }
  return results;
}

Tensors Recurrence::operator()(Machine& machine, const Tensors& operands) const {
  std::vector<Tensors> by_output(1 + states);
  size_t next = 0;
  for (const Direction& direction : directions) {
    const size_t first = std::exchange(next, next + direction.captured + sequences + states);
    const Tensors results = recur(machine, *this, direction, part_of(operands, first, next));
    for (size_t i = 0; i < results.size(); ++i) {
      by_output[i].push_back(results[i]);
    }
  }
  Tensors results;
  for (const Tensors& parts : by_output) {
    const int64_t axis = results.empty() ? 1 : 0;
    const Tensor all = stack(parts, axis, {});
    results.push_back(io::converted(is_batch_first ? moved_axis(all, axis + 1, 0) : all, element));
  }
  return results;
}

} // namespace sennit::import::onnx::host
