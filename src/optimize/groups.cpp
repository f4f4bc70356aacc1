#include "optimize/groups.hpp"

#include "graph/denormal_uses.hpp"
#include "optimize/match.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

/// Keeps the time to compile one kernel bounded, however long a chain of maps is.
constexpr size_t most_maps = 32;
/// Enough to convert, subtract a zero point and scale, with the two constants.
constexpr size_t most_cheap_instructions = 5;

bool holds_bytes(const Node& node) {
  return node.type.element == ElementType::u8 || node.type.element == ElementType::i8;
}

/// Whether the operator loads each element of its first operand about once, so that computing it
/// on the way is cheaper than a trip through memory.
bool loads_once(const Node& node) {
  if (const auto* pool = node.as<graph::Pool>()) {
    return std::ranges::all_of(pool->window, [](auto axis) { return axis.span() <= axis.stride; });
  }
  if (const auto* convolution = node.as<graph::Convolution>()) {
    // The patches of Winograd's method overlap by more than half for longer filters.
    return convolution->groups == 1 &&
           (convolution->window[0].taps > 1 || convolution->window[1].taps <= 3);
  }
  return node.is<graph::Reduce, graph::Softmax, graph::Normalize, graph::PartialSort>();
}

} // namespace

Groups::Groups(const graph::Graph& graph)
    : graph_(graph), readers_(graph), uses_denormals_(find_denormal_uses(graph)),
      source_(graph.size()) {
  // The largest possible groups show where quantized values are better stored than passed on.
  assign_all();
  trace_sources();
  assign_all();
}

const Group* Groups::led_by(NodeId id) const {
  const auto found = groups_.find(id);
  return found != groups_.end() ? &found->second : nullptr;
}

const Group* Groups::prologue_of(NodeId id) const {
  const Group* group = led_by(beneath_reshapes(graph_, graph_[id].operands[0]));
  return group != nullptr && !group->anchor && can_be_prologue(*group) ? group : nullptr;
}

/// Readers come first, so a value that several maps of one group read joins that group too.
void Groups::assign_all() {
  leader_.assign(graph_.size(), std::nullopt);
  groups_.clear();
  for (NodeId id = graph_.size(); id-- > 0;) {
    assign(id);
  }
}

void Groups::assign(NodeId id) {
  const std::optional<NodeId> leader = common_leader(id);
  if (graph_[id].is<graph::Map>()) {
    const bool joins =
        leader && groups_[*leader].maps.size() < most_maps && !is_better_stored(id, *leader);
    const NodeId own_leader = joins ? *leader : id;
    leader_[id] = own_leader;
    groups_[own_leader].maps.push_back(id);
  } else if (graph_[id].can_absorb_maps() && leader && !groups_[*leader].anchor &&
             !is_better_stored(id, *leader) && can_run(graph_[id], groups_[*leader])) {
    leader_[id] = leader;
    groups_[*leader].anchor = id;
  }
}

/// The group that holds all of a node's readers, as maps.
std::optional<NodeId> Groups::common_leader(NodeId id) const {
  const NodeIds& readers = readers_.of(id);
  const bool agree = std::ranges::all_of(readers, [&](NodeId reader) {
    return graph_[reader].is<graph::Map>() && leader_[reader] == leader_[readers[0]];
  });
  return agree && !readers.empty() && !readers_.is_output(id) ? leader_[readers[0]] : std::nullopt;
}

void Groups::trace_sources() {
  for (NodeId id = 0; id < graph_.size(); ++id) {
    if (graph_[id].is<graph::Map>()) {
      for (const NodeId operand : graph_[id].operands) {
        source_[id] =
            common_leader(operand) ? std::max(source_[id], source_[operand]) : source_[id];
      }
    } else if (graph_[id].can_absorb_maps()) {
      source_[id] = id;
    }
  }
}

/// Between two operators something must be stored, and bytes are the least that can be. The second
/// operator is either the group's anchor, or the one that reads the group.
bool Groups::is_better_stored(NodeId id, NodeId leader) const {
  if (!holds_bytes(graph_[id]) || !source_[id]) {
    return false;
  }
  return source_[id] != source_[leader] ||
         (!holds_bytes(graph_[leader]) && can_be_prologue(groups_.at(leader)));
}

bool Groups::can_run(const Node& node, const Group& group) const {
  return !flushes_denormals(node) ||
         std::ranges::none_of(group.maps, [&](NodeId map) { return uses_denormals_[map]; });
}

bool Groups::can_be_prologue(const Group& group) const {
  NodeId input = group.maps[0];
  while (readers_.is_private(input) && graph_[readers_.of(input)[0]].is<graph::Reshape>()) {
    input = readers_.of(input)[0];
  }
  if (!readers_.is_private(input)) {
    return false;
  }
  const Node& reader = graph_[readers_.of(input)[0]];
  const bool takes_cheap_ones = reader.is<graph::Convolution, graph::MatrixProduct, graph::Pool>();
  // Open sizes can keep a map of nothing but constants from being folded.
  const bool has_variable =
      !std::ranges::all_of(graph_[group.maps.back()].operands,
                           [&](NodeId id) { return graph_[id].is<graph::Constant>(); });
  return has_variable && reader.operands[0] == input &&
         std::ranges::count(reader.operands, input) == 1 && can_run(reader, group) &&
         (loads_once(reader) || (takes_cheap_ones && only_widens_bytes(group)));
}

/// Such a map pays even where each element is loaded many times, since the loads are narrower.
bool Groups::only_widens_bytes(const Group& group) const {
  const Node& map = graph_[group.maps[0]];
  const kernel::Region& body = map.as<graph::Map>()->function->body;
  return group.maps.size() == 1 && map.operands.size() == 1 &&
         holds_bytes(graph_[map.operands[0]]) && body.blocks.size() == 1 &&
         body.blocks[0].body().size() <= most_cheap_instructions;
}

} // namespace sennit::optimize
