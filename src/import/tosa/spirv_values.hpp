// Reads the types and constants of a SPIR-V data graph as tensors.
#pragma once

#include "graph/graph.hpp"
#include "spirv/module.hpp"

#include <sennit/reports.hpp>

namespace sennit::import::tosa {

/// A scalar counts as a tensor without axes, and an array of scalars as one with one axis. SPIR-V's
/// integers are signless here, and come out as signed.
TensorInfo read_type(const spirv::Module& module, spirv::Id type);

/// Specialization constants have their default values. Null and replicated constants are
/// broadcasts, and take no memory.
graph::Constant read_constant(const spirv::Module& module, spirv::Id constant);

} // namespace sennit::import::tosa
