// A model or a body, planned for a family of input types: its stages, and the control flow between
// them. It is immutable, so threads may share it.
#pragma once

#include "base/digest.hpp"
#include "runtime/growth.hpp"
#include "runtime/hidden_operands.hpp"
#include "runtime/host/operators.hpp"

#include <functional>
#include <variant>

namespace sennit::runtime {

/// The numbers in a step's report that follow from open sizes.
struct StepSizes {
  TypeFormula result;
  /// Of its multiply-adds: how many sums there are, and the terms of each.
  Formula sums;
  Formula terms;
};

/// A part of a model without control flow.
struct Stage {
  std::vector<TypeFormula> outputs;
  std::vector<Growth> growths;
  Formula arena_bytes;
  /// Null if `evaluate` runs it instead, whose results may share memory with anything.
  std::unique_ptr<const Executable> executable;
  std::function<Tensors(const Tensors& inputs)> evaluate;
  HiddenOperands hidden;
  std::function<Explanation(const Valuation& sizes)> explain;
  /// By step, if the stage has open sizes and is to be saved: `explain` needs the compiler.
  std::vector<StepSizes> step_sizes;
  /// For people: why a stage starts here.
  std::string cause;

  std::vector<TensorType> output_types(const Valuation& sizes = {}) const {
    std::vector<TensorType> types;
    types.reserve(outputs.size());
    for (const TypeFormula& output : outputs) {
      types.push_back(sizes(output));
    }
    return types;
  }

  /// Like the executable's, but bound, and without the hidden operands. The stage must outlive it.
  std::unique_ptr<Runner> make_runner(const Valuation& sizes = {},
                                      std::byte* arena = nullptr) const {
    std::unique_ptr<Runner> runner = with_hidden_operands(executable->make_runner(arena), hidden);
    runner->bind(sizes);
    return runner;
  }
};

using SharedStage = std::shared_ptr<const Stage>;

struct Program;
using SharedProgram = std::shared_ptr<const Program>;

/// A program, and the values of its open sizes.
struct SizedProgram {
  SharedProgram program;
  Valuation sizes;
};

/// What a program is looked up by.
struct Arguments {
  std::span<const Tensor> tensors;
  /// By tensor. Those beyond it have none.
  std::span<const OpenAxes> open_axes;
  /// See `Growth`.
  int64_t spare = 0;
  /// By tensor and axis, a number for the name that the model gives it, or 0.
  std::span<const std::vector<size_t>> names;
};

/// For looking up a program that no elements decide. Nothing may read them.
inline Tensors without_elements(std::span<const TensorType> types) {
  static std::byte nothing;
  Tensors tensors;
  tensors.reserve(types.size());
  for (const TensorType& type : types) {
    tensors.push_back(Tensor::borrow(type, &nothing));
  }
  return tensors;
}

/// What a control instruction runs.
struct Callee {
  /// Set if the body was planned with its caller, whose sizes it shares. The other members are then
  /// empty.
  SharedProgram program;
  /// Gives the program for the arguments that have turned up, which a compiler plans on first use.
  /// `sizes_vary` says that the arguments' sizes may never come again.
  std::function<SizedProgram(const Arguments& arguments, bool sizes_vary)> find;
  /// Equal for callees that find the same programs.
  Digest identity;
  /// The arguments whose elements `find` reads.
  std::vector<size_t> deciding;
};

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

/// A small tensor whose elements follow from open sizes.
struct SizeList {
  Slot slot = 0;
  TypeFormula type;
  std::vector<Formula> values;
};

struct Program {
  /// Set if the whole program is one compiled stage, and then the other members are empty.
  SharedStage only_stage;
  std::vector<Instruction> instructions;
  size_t slots = 0;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<std::pair<Slot, Tensor>> constants;
  std::vector<SizeList> size_lists;
  /// By slot. Absent if only a run can tell the type.
  std::vector<std::optional<OpenAxes>> open_axes;
};

} // namespace sennit::runtime
