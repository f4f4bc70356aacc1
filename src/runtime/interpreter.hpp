// Runs a program from stage to stage. Tensors pass between them by reference.
#pragma once

#include "runtime/trace.hpp"
#include "runtime/workspace.hpp"

namespace sennit::runtime {

/// The results share no memory with the inputs, the program or each other. `trace` may be null.
Tensors interpret(const SizedProgram& program, const Arguments& inputs, Workspace& workspace,
                  Trace* trace);

} // namespace sennit::runtime
