// The instructions of SPV_ARM_tensors. A tensor has the shape of what is bound to it, even if its
// type declares another.
#pragma once

#include "import/shader/context.hpp"

namespace sennit::import::shader {

/// What a tensor type declares.
TensorInfo declared_tensor(const Program& program, const Type& tensor);
/// Throws an invalid-input error unless the element type and the rank fit.
void check_tensor(const Program& program, const Resource& resource, const Bound& bound);

Value read_tensor(Context& context, const spirv::Instruction& instruction);
Value write_tensor(Context& context, const spirv::Instruction& instruction);
Value query_tensor_size(Context& context, const spirv::Instruction& instruction);

} // namespace sennit::import::shader
