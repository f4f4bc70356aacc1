// Buffer assignment. A placement request, that a tensor lie in some region of a root, is traced
// back through views and concats to the kernels that make its elements, which then store them
// there.
#pragma once

#include "memory/concat_parts.hpp"
#include "memory/storage.hpp"

#include <map>
#include <set>

namespace sennit::memory {

/// Elements that no kernel can store into their region.
struct Copy {
  graph::NodeId source = 0;
  Storage region;
  /// The node whose readers need the copy; it runs in that node's turn.
  graph::NodeId owner = 0;
  std::string reason;
  /// It gives a shader's result its initial elements, and so runs ahead of its owner.
  bool prepares_owner = false;
};

/// How one region is filled.
struct Supply {
  graph::NodeIds producers;
  /// Why some element is also stored elsewhere. Empty if all do.
  std::string obstacle;
  bool copied = false;

  void merge(const Supply& other);
};

/// The buffer assignments that one placement request would make, before they are committed.
struct Proposal {
  Supply supply;
  /// The region from which each of these tensors would be read.
  std::map<graph::NodeId, Storage> assignments;
  std::map<graph::NodeId, Storage> stores;
  std::vector<Copy> copies;
  /// For each concat in `assignments`, by part.
  std::map<graph::NodeId, std::vector<Supply>> parts;
  /// Whether the trace gave up somewhere, for its depth or its length.
  bool is_cut_short = false;
};

/// Whether a shader can take it as a buffer: one row-major run, aligned for any element type.
bool suits_shader(const Storage& storage);

class Assignments {
public:
  /// Without `in_place`, every concat operand and every slice is copied.
  Assignments(const graph::Graph& graph, const std::vector<std::vector<ConcatPart>>& parts,
              bool in_place);

  /// What it takes to fill `region` with `tensor`. With `read_there`, the region becomes the
  /// tensor's assignment even if it has one, or is a view.
  Proposal propose(graph::NodeId tensor, const Storage& region, bool read_there) const;
  /// What it takes to fill `region`, which its one reader will then change. So no tensor that
  /// another node reads is assigned to it.
  Proposal propose_for_update(graph::NodeId tensor, const Storage& region,
                              graph::NodeId reader) const;
  void accept(Proposal proposal);

  /// Null for a tensor that is read through its operands.
  const Storage* region_of(graph::NodeId tensor) const;
  /// All accepted proposals together.
  const Proposal& accepted() const { return accepted_; }

private:
  class Tracer;

  const graph::Graph& graph_;
  const std::vector<std::vector<ConcatPart>>& parts_;
  bool in_place_;
  /// By node, how often it is an operand or an output.
  std::vector<int> uses_;
  Proposal accepted_;
};

} // namespace sennit::memory
