// Feeds a program that draws random numbers, on any back end.
#pragma once

#include "api/backend.hpp"

namespace sennit::api {

/// Hides the last `count` inputs of `executable`, which `graph::expose_entropy` added, and fills
/// them anew for each run.
std::unique_ptr<const Executable> with_entropy(std::unique_ptr<const Executable> executable,
                                               size_t count);

} // namespace sennit::api
