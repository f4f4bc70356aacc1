// Gives each element of a shape, or each run of elements, an invocation of its own.
#pragma once

#include "backend/vulkan/generate/access.hpp"

namespace sennit::vulkan {

/// Dispatches `count` invocations, and gives `body` the number of each.
void for_each_invocation(Writer& writer, Size count, const std::function<void(Expr)>& body);

/// Neighbouring invocations get neighbours along the last axis of `order`, which is also that of
/// the runs, so that their accesses coalesce. Runs are as long as divides it, up to `longest`.
void sweep(Writer& writer, const Sizes& shape, const Axes& order, int longest,
           const std::function<void(const Exprs& at, const Run& run)>& body);

} // namespace sennit::vulkan
