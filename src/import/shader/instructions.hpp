// Translates the instructions that do not steer control.
#pragma once

#include "import/shader/context.hpp"

namespace sennit::import::shader {

bool can_execute(spv::Op op);
void execute(Context& context, const spirv::Instruction& instruction);

} // namespace sennit::import::shader
