// Subgroup operations and built-in variables, spelled out in the kernel IR's ballots and shuffles.
#pragma once

#include "import/shader/context.hpp"

namespace sennit::import::shader {

bool is_subgroup_built_in(spv::BuiltIn name);
/// Only at the start of the function, where every invocation is active.
Exprs subgroup_built_in(Context& context, spv::BuiltIn name);

bool is_subgroup_instruction(spv::Op op);
Value execute_in_subgroup(Context& context, const spirv::Instruction& instruction);

} // namespace sennit::import::shader
