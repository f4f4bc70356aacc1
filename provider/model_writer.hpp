// Writes nodes of ONNX Runtime as an ONNX model in memory, so that the file reader lowers them.
#pragma once

#include "values.hpp"

#include <sennit/sennit.hpp>

namespace sennit::provider {

/// Some nodes of one graph.
struct Subgraph {
  Nodes nodes;
  Values inputs;
  Values outputs;
  /// The initializers that are compiled in.
  Values constants;
};

/// `name` stands for the model in messages.
Model load_subgraph(const Subgraph& subgraph, const std::string& name);

} // namespace sennit::provider
