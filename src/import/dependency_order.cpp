// Kahn's algorithm, always taking the ready node that comes first in the file.
#include "import/dependency_order.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <queue>

namespace sennit::import {

std::vector<size_t> dependency_order(const std::vector<DependentNode>& nodes) {
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<size_t> waiting;
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t position = 0; position < nodes.size(); ++position) {
    for (const size_t producer : nodes[position].producers) {
      readers[producer].push_back(position);
    }
    waiting.push_back(nodes[position].producers.size());
    if (waiting.back() == 0) {
      ready.push(position);
    }
  }
  std::vector<size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const size_t reader : readers[order.back()]) {
      if (--waiting[reader] == 0) {
        ready.push(reader);
      }
    }
  }
  const auto stuck = std::ranges::find_if(waiting, [](size_t count) { return count > 0; });
  if (stuck != waiting.end()) {
    fail_invalid("node '", nodes[stuck - waiting.begin()].name, "' depends on a cycle");
  }
  return order;
}

} // namespace sennit::import
