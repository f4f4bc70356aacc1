// Computes the scalars of one constant from those of others.
#pragma once

#include "base/element.hpp"
#include "spirv/module.hpp"

namespace sennit::spirv {

/// Values that take the place of what the module says.
using KnownConstants = std::unordered_map<Id, std::vector<Scalar>>;

/// For a scalar constant that spells out its value, or its default.
Scalar read_literal(const Module& module, const Instruction& constant);
/// Any specialization constant that it depends on must be known.
std::vector<Scalar> evaluate_constant(const Module& module, const KnownConstants& known,
                                      Id constant);
/// For an `OpSpecConstantOp`. Their results are kept, so one count of work, `spent`, serves all.
std::vector<Scalar> evaluate_operation(const Module& module, const KnownConstants& known,
                                       const Instruction& constant, std::int64_t& spent);

} // namespace sennit::spirv
