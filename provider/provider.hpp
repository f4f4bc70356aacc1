// The execution provider of one session: it claims subgraphs, and compiles them.
#pragma once

#include "fused_node.hpp"

namespace sennit::provider {

class Provider : public OrtEp {
public:
  explicit Provider(const Ort::Logger& logger);

private:
  void claim(const Ort::ConstGraph& graph, OrtEpGraphSupportInfo* claims);

  Ort::Logger logger_;
  SessionThreads threads_;
};

} // namespace sennit::provider
