// All that a kernel generator sees of a step. The steps of a network's repeated layers are
// identical in this form, and so share one kernel.
#pragma once

#include "graph/graph.hpp"
#include "memory/schedule.hpp"

namespace sennit::cpu {

/// It has no names, no addresses and no elements of constants. Roots are numbered in the order in
/// which the step uses them.
struct Signature {
  Signature(graph::Node original, memory::Step scheduled,
            const std::vector<memory::Root>& all_roots);

  graph::Node node;
  memory::Step step;
  /// Only their spaces, element types and sizes.
  std::vector<memory::Root> roots;
  /// The schedule's number for each. It is no part of the digest, and generators leave it alone.
  std::vector<memory::RootId> bindings;

  Digest digest() const;
  bool has_open_sizes() const;
};

} // namespace sennit::cpu
