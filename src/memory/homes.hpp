// Gives tensors their homes. A wish for a tensor to lie in some window is traced back through views
// and concats to the kernels that make its elements, which then store them there.
#pragma once

#include "memory/concat_parts.hpp"
#include "memory/storage.hpp"

#include <map>
#include <set>

namespace sennit::memory {

/// Elements that no kernel can store into their window.
struct Copy {
  graph::NodeId source = 0;
  Storage window;
  /// The node whose readers need the copy; it runs in that node's turn.
  graph::NodeId owner = 0;
  std::string reason;
  /// It gives a shader's result its initial elements, and so runs ahead of its owner.
  bool prepares_owner = false;
};

/// How one window is filled.
struct Supply {
  graph::NodeIds producers;
  /// Why not every element has its only home here. Empty if all do.
  std::string obstacle;
  bool copied = false;

  void merge(const Supply& other);
};

/// The consequences of one wish, which have not happened yet.
struct Proposal {
  Supply supply;
  /// The window from which each of these tensors would be read.
  std::map<graph::NodeId, Storage> homes;
  std::map<graph::NodeId, Storage> stores;
  std::vector<Copy> copies;
  /// For each concat in `homes`, by part.
  std::map<graph::NodeId, std::vector<Supply>> parts;
  /// Whether the trace gave up somewhere, for its depth or its length.
  bool is_cut_short = false;
};

/// Whether a shader can take it as a buffer: one row-major run, aligned for any element type.
bool suits_shader(const Storage& storage);

class Homes {
public:
  /// Without `in_place`, every concat operand and every slice is copied.
  Homes(const graph::Graph& graph, const std::vector<std::vector<ConcatPart>>& parts,
        bool in_place);

  /// What it takes to fill `window` with `tensor`. With `read_there`, the window becomes the
  /// tensor's home even if it has one, or is a view.
  Proposal propose(graph::NodeId tensor, const Storage& window, bool read_there) const;
  /// What it takes to fill `window`, which its one reader will then change. So it becomes the home
  /// of nothing that another reads.
  Proposal propose_for_update(graph::NodeId tensor, const Storage& window,
                              graph::NodeId reader) const;
  void accept(Proposal proposal);

  /// Null for a tensor that is read through its operands.
  const Storage* home(graph::NodeId tensor) const;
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
