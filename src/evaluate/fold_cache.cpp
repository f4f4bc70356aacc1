#include "evaluate/fold_cache.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace sennit::graph {
namespace {

/// With its bookkeeping, so that even tiny constants fill the cache in the end.
size_t bytes_of(const Constant& constant) {
  constexpr size_t overhead = 512;
  return constant.storage.bytes() + overhead;
}

} // namespace

void FoldCache::start_graph() {
  const std::scoped_lock lock(mutex_);
  most_graph_bytes_ = std::max(most_graph_bytes_, std::exchange(graph_bytes_, 0));
  ++graph_;
  if (held_bytes_ <= most_graph_bytes_ + spare_bytes_) {
    return;
  }
  std::vector<std::pair<int64_t, Digest>> by_age;
  by_age.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) {
    by_age.emplace_back(entry.graph, key);
  }
  std::ranges::sort(by_age);
  // Freeing half of the spare room spreads the cost of sorting over many graphs.
  for (size_t i = 0; held_bytes_ > most_graph_bytes_ + spare_bytes_ / 2; ++i) {
    held_bytes_ -= bytes_of(entries_.extract(by_age[i].second).mapped().constant);
  }
}

Constant FoldCache::find(const Digest& key, const std::function<Tensor()>& compute) {
  // Folding under the lock keeps two threads from both computing the same weights.
  const std::scoped_lock lock(mutex_);
  auto found = entries_.find(key);
  if (found == entries_.end()) {
    const Tensor tensor = compute();
    found = entries_.emplace(key, Entry{{tensor, View::dense(tensor.shape()), key}}).first;
    held_bytes_ += bytes_of(found->second.constant);
  }
  Entry& entry = found->second;
  if (std::exchange(entry.graph, graph_) != graph_) {
    graph_bytes_ += bytes_of(entry.constant);
  }
  return entry.constant;
}

} // namespace sennit::graph
