#include "memory/assignment.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace sennit::memory {
namespace {

using graph::Node;
using graph::NodeId;

/// Each further region adds a store to the producer's innermost loop.
constexpr size_t most_stores = 8;
/// Bounds the recursion, and the work on graphs such as cat(x, x) repeated.
constexpr int deepest_trace = 256;
constexpr int longest_trace = 1 << 14;
/// In bytes: that of a vector of four 32-bit elements.
constexpr int64_t shader_alignment = 16;

/// Which tensors may be assigned to a region.
enum class Claim : std::uint8_t {
  at_any_cost, ///< The one asked for, even if it is assigned; and beneath that as the next.
  if_free,
  if_private, ///< Those that are free, and that nothing else reads.
  none,
};

/// The region that the operand of `view` must fill for the view to fill `region`.
std::optional<Storage> through_view(const Node& view, const Node& operand, const Storage& region) {
  if (view.is<graph::Reshape>()) {
    return region.reshaped(operand.type.shape);
  }
  if (const auto* transpose = view.as<graph::Transpose>()) {
    return region.transposed(inverse(transpose->permutation));
  }
  if (const auto* slice = view.as<graph::Slice>(); slice != nullptr && slice->step == 1) {
    return region.embedded(slice->axis, slice->start, operand.type.shape[slice->axis]);
  }
  return std::nullopt;
}

size_t piece_count(const std::map<NodeId, Storage>& stores, NodeId tensor) {
  const auto found = stores.find(tensor);
  return found == stores.end() ? 0 : found->second.pieces.size();
}

void add_store(std::map<NodeId, Storage>& stores, NodeId tensor, const Storage& region) {
  if (const auto [entry, is_new] = stores.try_emplace(tensor, region); !is_new) {
    entry->second.append(region);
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
         (storage.pieces[0].view.offset * element_bytes).is_always_multiple_of(shader_alignment);
}

class Assignments::Tracer {
public:
  Tracer(const Assignments& assignments, Proposal& proposal)
      : assignments_(assignments), graph_(assignments.graph_), proposal_(proposal) {}

  Supply trace(NodeId id, const Storage& region, NodeId owner, int depth, Claim claim) {
    const Node& node = graph_[id];
    if (depth > deepest_trace || ++visits_ > longest_trace) {
      proposal_.is_cut_short = true;
      return copy(id, region, owner, "it is nested too deeply");
    }
    const bool wants_region = node.is_computed() || node.is<graph::Concat>() ||
                              (node.is<graph::Slice>() && !assignments_.in_place_);
    if (claim == Claim::if_private && assignments_.uses_[id] > 1) {
      claim = Claim::none;
    }
    const bool takes_region =
        claim == Claim::at_any_cost ||
        (claim != Claim::none && wants_region && region.is_whole() && !is_assigned(id));
    if (node.is_from_shader() && !(takes_region && suits_shader(region))) {
      return copy(id, region, owner,
                  text("the shader '", node.name, "' writes one row-major buffer"));
    }
    if (takes_region) {
      proposal_.assignments.insert_or_assign(id, region);
      owner = id;
    }
    claim = std::max(claim, Claim::if_free);
    if (node.is_computed()) {
      return store(id, region, owner, takes_region);
    }
    if (!assignments_.in_place_ && wants_region && (!takes_region || node.is<graph::Slice>())) {
      return copy(id, region, owner, "in-place is disabled");
    }
    if (node.is<graph::Concat>()) {
      return trace_concat(id, region, owner, depth, claim);
    }
    if (const Node& origin = beneath_views(id); origin.is<graph::Input, graph::Constant>()) {
      return copy(id, region, owner,
                  origin.is<graph::Input>()
                      ? "it is a graph input, which lies in the caller's memory"
                      : "it is a constant");
    }
    const std::optional<Storage> inner = through_view(node, graph_[node.operands[0]], region);
    if (!inner) {
      return copy(id, region, owner,
                  text("no kernel can store through its ", name_of(node.operation)));
    }
    return trace(node.operands[0], *inner, owner, depth + 1, claim);
  }

private:
  bool is_assigned(NodeId id) const {
    return assignments_.region_of(id) != nullptr || proposal_.assignments.contains(id);
  }

  const Node& beneath_views(NodeId id) const {
    while (graph_[id].is_view()) {
      id = graph_[id].operands[0];
    }
    return graph_[id];
  }

  Supply store(NodeId id, const Storage& region, NodeId owner, bool is_read_there) {
    const size_t stores =
        piece_count(assignments_.accepted_.stores, id) + piece_count(proposal_.stores, id);
    if (!is_read_there && stores >= most_stores) {
      return copy(id, region, owner, text("its producer already stores to ", stores, " places"));
    }
    add_store(proposal_.stores, id, region);
    if (is_read_there) {
      return {{id}, ""};
    }
    return {{id},
            text('\'', graph_[id].name,
                 region.is_whole() ? "' has its home elsewhere" : "' is needed only in part")};
  }

  Supply copy(NodeId id, const Storage& region, NodeId owner, const std::string& reason) {
    proposal_.copies.push_back({id, region, owner, reason});
    return {{}, reason, true};
  }

  Supply trace_concat(NodeId id, const Storage& region, NodeId owner, int depth, Claim claim) {
    const size_t axis = graph_[id].as<graph::Concat>()->axis;
    const std::vector<ConcatPart>& parts = assignments_.parts_[id];
    std::vector<Storage> regions;
    for (const ConcatPart& part : parts) {
      std::optional<Storage> inner =
          region.sliced(axis, part.start, graph_[part.tensor].type.shape[axis]);
      if (!inner) {
        return copy(id, region, owner, "its operands would cut through a block of the layout");
      }
      regions.push_back(std::move(*inner));
    }
    Supply total;
    std::vector<Supply> supplies(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!regions[i].pieces.empty()) {
        supplies[i] = assignments_.in_place_
                          ? trace(parts[i].tensor, regions[i], owner, depth + 1, claim)
                          : copy(parts[i].tensor, regions[i], owner, "in-place is disabled");
        total.merge(supplies[i]);
      }
    }
    if (owner == id) {
      proposal_.parts.insert_or_assign(id, std::move(supplies));
    }
    return total;
  }

  const Assignments& assignments_;
  const graph::Graph& graph_;
  Proposal& proposal_;
  int visits_ = 0;
};

Assignments::Assignments(const graph::Graph& graph,
                         const std::vector<std::vector<ConcatPart>>& parts, bool in_place)
    : graph_(graph), parts_(parts), in_place_(in_place), uses_(graph.size()) {
  const auto count = [&](NodeId id) { ++uses_[id]; };
  for (const Node& node : graph.nodes) {
    if (!node.is<graph::Result>()) {
      std::ranges::for_each(node.all_operands(), count);
    }
  }
  std::ranges::for_each(graph.outputs, count);
}

Proposal Assignments::propose(NodeId tensor, const Storage& region, bool read_there) const {
  Proposal proposal;
  proposal.supply =
      Tracer(*this, proposal)
          .trace(tensor, region, tensor, 0, read_there ? Claim::at_any_cost : Claim::if_free);
  return proposal;
}

Proposal Assignments::propose_for_update(NodeId tensor, const Storage& region,
                                         NodeId reader) const {
  Proposal proposal;
  if (in_place_) {
    proposal.supply = Tracer(*this, proposal).trace(tensor, region, reader, 0, Claim::if_private);
  } else {
    proposal.copies.push_back({tensor, region, reader, "in-place is disabled"});
  }
  for (Copy& copy : proposal.copies) {
    copy.prepares_owner = copy.owner == reader;
  }
  return proposal;
}

void Assignments::accept(Proposal proposal) {
  for (auto& [id, region] : proposal.assignments) {
    accepted_.assignments.insert_or_assign(id, std::move(region));
  }
  for (const auto& [id, region] : proposal.stores) {
    add_store(accepted_.stores, id, region);
  }
  for (auto& [id, supplies] : proposal.parts) {
    accepted_.parts.insert_or_assign(id, std::move(supplies));
  }
  std::ranges::move(proposal.copies, std::back_inserter(accepted_.copies));
}

const Storage* Assignments::region_of(NodeId tensor) const {
  const auto found = accepted_.assignments.find(tensor);
  return found == accepted_.assignments.end() ? nullptr : &found->second;
}

} // namespace sennit::memory
