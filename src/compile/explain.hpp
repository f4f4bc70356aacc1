// Describes a compiled plan in the public API's terms.
#pragma once

#include "backend/backend.hpp"

namespace sennit::api {

Explanation explain(const graph::Graph& graph, const plan::Schedule& schedule,
                    const Compilation& compilation, const std::string& target);

} // namespace sennit::api
