// The one lowering of TOSA programs onto the graph's primitives.
#pragma once

#include "import/source.hpp"
#include "import/tosa/program.hpp"

namespace sennit::import::tosa {

/// Everything but the format and the entry points, which are the container's to tell.
ModelInfo describe(const Program& program);

/// As `Source::notices`.
std::vector<std::string> list_notices(const Program& program);

/// As `Source::lower`. Throws an invalid-input error for an operation that breaks a rule of TOSA.
graph::NodeIds lower(const Program& program, graph::Builder& builder, const graph::NodeIds& inputs,
                     const GraphConstants& constants);

} // namespace sennit::import::tosa
