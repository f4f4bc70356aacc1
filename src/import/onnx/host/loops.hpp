// Control flow on the host. Each body is a routine, which first takes the tensors that it captures.
#pragma once

#include "import/onnx/host/tensors.hpp"

namespace sennit::import::onnx::host {

void require_condition(const TensorType& type);
bool is_true(const Tensor& condition);

/// Takes the condition, and what each branch captures.
struct Branch {
  Routine if_true;
  Routine if_false;
  size_t captured_if_true = 0;

  Tensors operator()(Machine& machine, const Tensors& operands) const;
};

/// Takes the most rounds, the states, and what the body captures.
struct Loop {
  Routine body;
  /// The first is the condition.
  size_t states = 1;
  /// The body's outputs after the states.
  std::vector<TensorInfo> collected;
  /// In which the body takes those two.
  Shape round_shape;
  Shape condition_shape;

  Tensors operator()(Machine& machine, const Tensors& operands) const;
};

/// Takes the states, the sequences, and what the body captures.
struct Scan {
  Routine body;
  size_t states = 0;
  /// Whether states and sequences have an axis in front, along which the scans are independent.
  bool is_batched = false;
  /// By sequence.
  std::vector<int64_t> input_axes;
  std::vector<int64_t> reads_backwards;
  /// By output of the body after the states.
  std::vector<TensorInfo> collected;
  std::vector<int64_t> output_axes;
  std::vector<int64_t> prepends;

  Tensors operator()(Machine& machine, const Tensors& operands) const;
};

/// A recurrent layer, a few steps at a time. For each direction in turn it takes what the steps
/// capture, the sequences [time, ...], and the states [batch, hidden], all floats being f32.
struct Recurrence {
  struct Direction {
    /// From parts of the sequences and the states, to the outputs of those steps and the states.
    Routine steps;
    size_t captured = 0;
    bool is_backwards = false;
  };

  std::vector<Direction> directions;
  size_t sequences = 1;
  size_t states = 1;
  int64_t steps_at_once = 1;
  /// Of the results.
  bool is_batch_first = false;
  ElementType element = ElementType::f32;

  Tensors operator()(Machine& machine, const Tensors& operands) const;
};

} // namespace sennit::import::onnx::host
