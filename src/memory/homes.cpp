#include "memory/homes.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace sennit::memory {
namespace {

using graph::Node;
using graph::NodeId;

/// Each further home adds a store to the producer's innermost loop.
constexpr size_t most_stores = 8;
/// Bounds the recursion, and the work on graphs such as cat(x, x) repeated.
constexpr int deepest_trace = 256;
constexpr int longest_trace = 1 << 14;
/// In bytes: that of a vector of four 32-bit elements.
constexpr int64_t shader_alignment = 16;

/// Which tensors a window may become the home of.
enum class Claim : std::uint8_t {
  at_any_cost, ///< The one asked for, even if it has a home; and beneath that as the next.
  if_free,
  if_private, ///< Those that are free, and that nothing else reads.
  none,
};

/// The window that the operand of `view` must fill for the view to fill `window`.
std::optional<Storage> through_view(const Node& view, const Node& operand, const Storage& window) {
  if (view.is<graph::Reshape>()) {
    return window.reshaped(operand.type.shape);
  }
  if (const auto* transpose = view.as<graph::Transpose>()) {
    return window.transposed(inverse(transpose->permutation));
  }
  if (const auto* slice = view.as<graph::Slice>(); slice != nullptr && slice->step == 1) {
    return window.embedded(slice->axis, slice->start, operand.type.shape[slice->axis]);
  }
  return std::nullopt;
}

size_t piece_count(const std::map<NodeId, Storage>& stores, NodeId tensor) {
  const auto found = stores.find(tensor);
  return found == stores.end() ? 0 : found->second.pieces.size();
}

void add_store(std::map<NodeId, Storage>& stores, NodeId tensor, const Storage& window) {
  if (const auto [entry, is_new] = stores.try_emplace(tensor, window); !is_new) {
    entry->second.append(window);
  }
}

} // namespace

void Supply::merge(const Supply& other) {
  producers.insert(producers.end(), other.producers.begin(), other.producers.end());
  if (obstacle.empty() || (other.copied && !copied)) {
    obstacle = other.obstacle;
  }
  copied = copied || other.copied;
}

bool suits_shader(const Storage& storage) {
  const auto element_bytes = static_cast<int64_t>(size_of(storage.type.element));
  return storage.is_whole() && storage.pieces[0].view.is_dense() &&
         storage.pieces[0].view.offset * element_bytes % shader_alignment == 0;
}

class Homes::Tracer {
public:
  Tracer(const Homes& homes, Proposal& proposal)
      : homes_(homes), graph_(homes.graph_), proposal_(proposal) {}

  Supply trace(NodeId id, const Storage& window, NodeId owner, int depth, Claim claim) {
    const Node& node = graph_[id];
    if (depth > deepest_trace || ++visits_ > longest_trace) {
      proposal_.is_cut_short = true;
      return copy(id, window, owner, "it is nested too deeply");
    }
    const bool wants_home = node.is_computed() || node.is<graph::Concat>() ||
                            (node.is<graph::Slice>() && !homes_.in_place_);
    if (claim == Claim::if_private && homes_.uses_[id] > 1) {
      claim = Claim::none;
    }
    const bool takes_home = claim == Claim::at_any_cost || (claim != Claim::none && wants_home &&
                                                            window.is_whole() && !has_home(id));
    if (node.is_from_shader() && !(takes_home && suits_shader(window))) {
      return copy(id, window, owner,
                  text("the shader '", node.name, "' writes one row-major buffer"));
    }
    if (takes_home) {
      proposal_.homes.insert_or_assign(id, window);
      owner = id;
    }
    claim = std::max(claim, Claim::if_free);
    if (node.is_computed()) {
      return store(id, window, owner, takes_home);
    }
    if (!homes_.in_place_ && wants_home && (!takes_home || node.is<graph::Slice>())) {
      return copy(id, window, owner, "in-place is disabled");
    }
    if (node.is<graph::Concat>()) {
      return trace_concat(id, window, owner, depth, claim);
    }
    if (const Node& origin = beneath_views(id); origin.is<graph::Input, graph::Constant>()) {
      return copy(id, window, owner,
                  origin.is<graph::Input>()
                      ? "it is a graph input, which lies in the caller's memory"
                      : "it is a constant");
    }
    const std::optional<Storage> inner = through_view(node, graph_[node.operands[0]], window);
    if (!inner) {
      return copy(id, window, owner,
                  text("no kernel can store through its ", name_of(node.operation)));
    }
    return trace(node.operands[0], *inner, owner, depth + 1, claim);
  }

private:
  bool has_home(NodeId id) const {
    return homes_.home(id) != nullptr || proposal_.homes.contains(id);
  }

  const Node& beneath_views(NodeId id) const {
    while (graph_[id].is_view()) {
      id = graph_[id].operands[0];
    }
    return graph_[id];
  }

  Supply store(NodeId id, const Storage& window, NodeId owner, bool is_home) {
    const size_t stores =
        piece_count(homes_.accepted_.stores, id) + piece_count(proposal_.stores, id);
    if (!is_home && stores >= most_stores) {
      return copy(id, window, owner, text("its producer already stores to ", stores, " places"));
    }
    add_store(proposal_.stores, id, window);
    if (is_home) {
      return {{id}, ""};
    }
    return {{id},
            text('\'', graph_[id].name,
                 window.is_whole() ? "' has its home elsewhere" : "' is needed only in part")};
  }

  Supply copy(NodeId id, const Storage& window, NodeId owner, const std::string& reason) {
    proposal_.copies.push_back({id, window, owner, reason});
    return {{}, reason, true};
  }

  Supply trace_concat(NodeId id, const Storage& window, NodeId owner, int depth, Claim claim) {
    const size_t axis = graph_[id].as<graph::Concat>()->axis;
    const std::vector<ConcatPart>& parts = homes_.parts_[id];
    std::vector<Storage> windows;
    for (const ConcatPart& part : parts) {
      std::optional<Storage> inner =
          window.sliced(axis, part.start, graph_[part.tensor].type.shape[axis]);
      if (!inner) {
        return copy(id, window, owner, "its operands would cut through a block of the layout");
      }
      windows.push_back(std::move(*inner));
    }
    Supply total;
    std::vector<Supply> supplies(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!windows[i].pieces.empty()) {
        supplies[i] = homes_.in_place_
                          ? trace(parts[i].tensor, windows[i], owner, depth + 1, claim)
                          : copy(parts[i].tensor, windows[i], owner, "in-place is disabled");
        total.merge(supplies[i]);
      }
    }
    if (owner == id) {
      proposal_.parts.insert_or_assign(id, std::move(supplies));
    }
    return total;
  }

  const Homes& homes_;
  const graph::Graph& graph_;
  Proposal& proposal_;
  int visits_ = 0;
};

Homes::Homes(const graph::Graph& graph, const std::vector<std::vector<ConcatPart>>& parts,
             bool in_place)
    : graph_(graph), parts_(parts), in_place_(in_place), uses_(graph.size()) {
  const auto count = [&](NodeId id) { ++uses_[id]; };
  for (const Node& node : graph.nodes) {
    if (!node.is<graph::Result>()) {
      std::ranges::for_each(node.all_operands(), count);
    }
  }
  std::ranges::for_each(graph.outputs, count);
}

Proposal Homes::propose(NodeId tensor, const Storage& window, bool read_there) const {
  Proposal proposal;
  proposal.supply =
      Tracer(*this, proposal)
          .trace(tensor, window, tensor, 0, read_there ? Claim::at_any_cost : Claim::if_free);
  return proposal;
}

Proposal Homes::propose_for_update(NodeId tensor, const Storage& window, NodeId reader) const {
  Proposal proposal;
  if (in_place_) {
    proposal.supply = Tracer(*this, proposal).trace(tensor, window, reader, 0, Claim::if_private);
  } else {
    proposal.copies.push_back({tensor, window, reader, "in-place is disabled"});
  }
  for (Copy& copy : proposal.copies) {
    copy.prepares_owner = copy.owner == reader;
  }
  return proposal;
}

void Homes::accept(Proposal proposal) {
  for (auto& [id, window] : proposal.homes) {
    accepted_.homes.insert_or_assign(id, std::move(window));
  }
  for (const auto& [id, window] : proposal.stores) {
    add_store(accepted_.stores, id, window);
  }
  for (auto& [id, supplies] : proposal.parts) {
    accepted_.parts.insert_or_assign(id, std::move(supplies));
  }
  std::ranges::move(proposal.copies, std::back_inserter(accepted_.copies));
}

const Storage* Homes::home(NodeId tensor) const {
  const auto found = accepted_.homes.find(tensor);
  return found == accepted_.homes.end() ? nullptr : &found->second;
}

} // namespace sennit::memory
