// Runs a program from stage to stage. Tensors pass between them by reference.
#pragma once

#include "runtime/trace.hpp"
#include "runtime/workspace.hpp"

namespace sennit::runtime {

/// The results share no memory with the inputs, the program or each other. `trace` may be null.
Tensors interpret(const SizedProgram& program, const Arguments& inputs, Workspace& workspace,
                  Trace* trace);

/// Takes the place of stages and host operators, so that the course of a run can be followed
/// without its code or its data.
class StandIn {
public:
  /// What the interpreter is about to read a tensor's elements for.
  enum class Use : std::uint8_t {
    branch,
    rounds,
    /// The most rounds of a loop that also has a condition.
    most_rounds,
    loop_condition,
    /// See `Callee::deciding`.
    planning,
  };

  virtual ~StandIn() = default;

  virtual Tensors run(const SharedStage& stage, const Valuation& sizes, const Tensors& inputs) = 0;
  virtual Tensors run(const HostOperator& op, const Tensors& operands) = 0;
  /// May replace the tensor by another of its type.
  virtual void reveal(Tensor& /*tensor*/, Use /*use*/) {}
};

/// Goes through a run for the sake of the programs that it asks for.
void rehearse(const SizedProgram& program, const Arguments& inputs, StandIn& stand_in);

} // namespace sennit::runtime
