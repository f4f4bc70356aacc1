// Combining one value of each invocation of a workgroup.
#pragma once

#include "backend/vulkan/generate/writer.hpp"

namespace sennit::vulkan {

/// Gives the result to every invocation. All must call it, and their number is a power of two.
Expr reduce_workgroup(Writer& writer, int64_t group_size, graph::Reducer reducer, Expr value);

} // namespace sennit::vulkan
