// A model or a body, planned for one set of input types: its stages, and the control flow between
// them. It is immutable, so threads may share it.
#pragma once

#include "runtime/hidden_operands.hpp"
#include "runtime/host/operators.hpp"

#include <functional>
#include <variant>

namespace sennit::runtime {

/// A part of a model without control flow.
struct Stage {
  std::vector<TensorType> outputs;
  /// Null if `evaluate` runs it instead, whose results may share memory with anything.
  std::unique_ptr<const Executable> executable;
  std::function<Tensors(const Tensors& inputs)> evaluate;
  HiddenOperands hidden;
  Explanation explanation;
  /// For people: why a stage starts here.
  std::string cause;
  /// About how much memory dropping it would free.
  size_t own_bytes = 0;

  /// Like the executable's, without the hidden operands. The stage must outlive it.
  std::unique_ptr<Runner> make_runner(std::byte* arena = nullptr) const {
    return with_hidden_operands(executable->make_runner(arena), hidden);
  }
};

using SharedStage = std::shared_ptr<const Stage>;

struct Program;
using SharedProgram = std::shared_ptr<const Program>;

/// Gives the program of a body for the inputs that have turned up, which is planned on first use.
/// `sizes_vary` says that their sizes may never come again.
using Callee = std::function<SharedProgram(std::span<const Tensor> inputs, bool sizes_vary)>;

// These three take the operands of the graph IR's nodes of the same names, and give their results.

struct If {
  Callee then_body;
  Callee else_body;
};

struct Loop {
  Callee body;
  size_t states = 0;
  size_t sequences = 0;
  std::vector<LoopOutput> collected;
  bool is_conditional = false;
};

struct Call {
  Callee body;
};

/// The number of a tensor during one run of a program.
using Slot = uint32_t;

struct Instruction {
  std::variant<SharedStage, If, Loop, Call, HostOperator> action;
  std::vector<Slot> operands;
  /// Absent for those that nothing reads.
  std::vector<std::optional<Slot>> results;
  /// The operands that nothing reads afterwards.
  std::vector<Slot> last_uses;
  /// Whether the sizes of what follows are likely to differ on every run, as a count of detections
  /// does.
  bool sizes_vary = false;
  /// The model's node and its operator.
  std::string node;
  std::string origin;
};

struct Program {
  /// Set if the whole program is one compiled stage, and then the other members are empty.
  SharedStage only_stage;
  std::vector<Instruction> instructions;
  size_t slots = 0;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<std::pair<Slot, Tensor>> constants;

  /// About how much memory dropping it would free.
  size_t own_bytes() const {
    size_t bytes = only_stage ? only_stage->own_bytes : 0;
    for (const Instruction& instruction : instructions) {
      const auto* stage = std::get_if<SharedStage>(&instruction.action);
      bytes += stage != nullptr ? (*stage)->own_bytes : 0;
    }
    return bytes;
  }
};

} // namespace sennit::runtime
