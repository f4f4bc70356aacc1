// Finds out whether Sennit can run a node, by lowering it alone.
#pragma once

#include "values.hpp"

namespace sennit::provider {

/// Why it cannot, if it cannot. An obstacle that depends on the data is found only by a run.
std::optional<std::string> find_obstacle(const Ort::ConstNode& node);

} // namespace sennit::provider
