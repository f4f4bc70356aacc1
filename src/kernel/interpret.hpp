// Runs kernel IR directly: the meaning of every operation, against which back ends are tested.
#pragma once

#include "kernel/ir.hpp"

#include <array>
#include <variant>

namespace sennit::kernel {

/// A scalar, or the memory of a buffer parameter.
using Argument = std::variant<Scalar, Tensor>;

/// Calls a function whose parameters and results are not vectors; inside, it may use them. An
/// access out of bounds throws.
std::vector<Scalar> interpret(const Function& function, const std::vector<Argument>& arguments);

using Grid = std::array<int64_t, 3>;

/// Runs workgroup after workgroup, with barriers, shared memory and subgroups. The function takes
/// the workgroup's x, y and z and the invocation's within it as i32, and then `arguments`, of which
/// it sees a tensor as bytes under any element type.
void interpret_workgroups(const Function& function, const Grid& groups, const Grid& group_size,
                          const std::vector<Argument>& arguments);

/// Applies an element function to every element of `operands`, which all have `shape`.
Tensor interpret_elements(const Function& function, const std::vector<Tensor>& operands,
                          const Shape& shape);

} // namespace sennit::kernel
