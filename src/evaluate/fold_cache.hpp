// Large folded constants, shared by all the graphs of one model.
#pragma once

#include "graph/builder.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

namespace sennit::graph {

/// Every graph asks for what was folded from weights, while masks and grids serve one shape only.
/// So the cache has room for all that the most demanding graph asked for, and `spare_bytes` more,
/// and it forgets what was asked for longest ago. Threads may share it.
class FoldCache final : public Folder {
public:
  explicit FoldCache(size_t spare_bytes = size_t{4} << 20) : spare_bytes_(spare_bytes) {}

  std::optional<Constant> fold(const Graph& graph, const Node& node) override;

  /// Says that what is asked for from now on is for another graph. Only this forgets anything.
  void start_graph();
  /// The constant under `key`, which `compute` makes on first use.
  Constant find(const Digest& key, const std::function<Tensor()>& compute);

private:
  struct Entry {
    Constant constant;
    /// The last graph that asked for it.
    int64_t graph = 0;
  };

  std::mutex mutex_;
  std::map<Digest, Entry> entries_;
  size_t spare_bytes_;
  size_t held_bytes_ = 0;
  int64_t graph_ = 1;
  /// What the present graph has asked for, and the most that any has.
  size_t graph_bytes_ = 0;
  size_t most_graph_bytes_ = 0;
};

} // namespace sennit::graph
