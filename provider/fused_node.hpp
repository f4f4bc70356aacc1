// One subgraph that ONNX Runtime has handed to Sennit.
#pragma once

#include "threads.hpp"

#include <sennit/sennit.hpp>

namespace sennit::provider {

/// Any number of threads may run it at once.
class FusedNode : public OrtNodeComputeInfo {
public:
  /// `node` stands for `graph` in the session's model.
  FusedNode(const Ort::ConstGraph& graph, const Ort::ConstNode& node, SessionThreads& threads);

private:
  void run(const Ort::KernelContext& context);

  Model model_;
  /// By input of the model, its position among the node's.
  std::vector<size_t> positions_;
  SessionThreads& threads_;
  /// Made by the first run, which can count the threads.
  std::optional<CompiledModel> compiled_;
  std::once_flag once_;
};

} // namespace sennit::provider
