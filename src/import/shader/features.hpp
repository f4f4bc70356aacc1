// Names what a shader uses and Sennit lacks. An empty name means that all is well.
#pragma once

#include "import/shader/program.hpp"

namespace sennit::import::shader {

std::string find_unsupported_instruction(const Program& program,
                                         const spirv::Instruction& instruction);
std::string find_unsupported_variable(const Program& program, Id variable);
/// The stage and the execution modes of an `OpEntryPoint`.
std::set<std::string> find_unsupported_modes(const Program& program,
                                             const spirv::Instruction& entry_point);

/// Who waits at an `OpControlBarrier`.
spv::Scope execution_scope(const Program& program, const spirv::Instruction& barrier);
/// The operands of a supported instruction that may be pointers.
std::span<const Id> pointers_among_operands(const Program& program,
                                            const spirv::Instruction& instruction);

/// Throws an unsupported error that lists them, if there are any.
void require_supported(const Program& program);

} // namespace sennit::import::shader
