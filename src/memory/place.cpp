#include "memory/place.hpp"

#include "base/error.hpp"
#include "memory/homes.hpp"
#include "memory/layout.hpp"
#include "memory/placement_report.hpp"

#include <algorithm>

namespace sennit::memory {
namespace {

using graph::Graph;
using graph::Node;
using graph::NodeId;
using plan::RootId;
using plan::Space;
using plan::Storage;

/// Every piece adds a test and a load to the code of each reader.
constexpr size_t most_pieces = 12;

/// What earlier attempts have learned from views that could not be composed. It only grows.
struct Constraints {
  /// Roots that are channels-last rather than blocked, by the tensor that they were made for.
  std::set<NodeId> unblocked;
  /// Tensors that need a row-major buffer, of which every view can be taken.
  std::set<NodeId> row_major;
  /// Concats that would have too many pieces.
  std::set<NodeId> whole;

  size_t size() const { return unblocked.size() + row_major.size() + whole.size(); }
};

struct Problem {
  const Graph& graph;
  PlacementOptions options;
  std::vector<Axes> orders;
  std::vector<std::vector<ConcatPart>> parts;
};

std::optional<Storage> apply_view(const Node& view, const Storage& operand) {
  if (const auto* transpose = view.as<graph::Transpose>()) {
    return operand.transposed(transpose->permutation);
  }
  if (const auto* slice = view.as<graph::Slice>()) {
    return operand.sliced(slice->axis, slice->start, view.type.shape[slice->axis], slice->step);
  }
  return view.is<graph::Reshape>() ? operand.reshaped(view.type.shape)
                                   : operand.broadcast(view.type.shape);
}

/// One placement under given constraints. It is good if it had to add none.
class Attempt {
public:
  Attempt(const Problem& problem, Constraints& constraints)
      : problem_(problem), graph_(problem.graph), constraints_(constraints),
        homes_(problem.graph, problem.parts, problem.options.in_place) {
    // Whoever comes first gets a tensor's home: wishes that must be met, then the largest saving.
    settle_outputs();
    settle_row_major_tensors();
    settle_concats();
    settle_the_rest();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      resolve(id);
    }
  }

  plan::Schedule finish() {
    emit_steps();
    drop_unread_stores();
    report_placement(graph_, problem_.parts, homes_, obstacles_, schedule_);
    return std::move(schedule_);
  }

private:
  RootId next_root() const { return static_cast<RootId>(schedule_.roots.size()); }

  Storage add_root(Space space, NodeId id, const View& view, size_t index = 0) {
    const Node& node = graph_[id];
    const Storage storage = Storage::whole(node.type.element, next_root(), view);
    schedule_.roots.push_back(
        {space, node.name, node.type.element, element_count(node.type.shape), index});
    return storage;
  }

  void settle_outputs() {
    for (size_t index = 0; index < graph_.outputs.size(); ++index) {
      const NodeId id = graph_.outputs[index];
      const Storage window = add_root(Space::output, id, View::dense(graph_[id].type.shape), index);
      if (window.stored_elements() != 0) {
        homes_.accept(homes_.propose(id, window, false));
      }
    }
  }

  void settle_row_major_tensors() {
    for (const NodeId id : constraints_.row_major) {
      const Storage window = add_root(Space::arena, id, View::dense(graph_[id].type.shape));
      homes_.accept(homes_.propose(id, window, true));
    }
  }

  void settle_concats() {
    graph::NodeIds concats;
    for (NodeId id = graph_.size(); id-- > 0;) {
      if (graph_[id].is<graph::Concat>()) {
        concats.push_back(id);
      }
    }
    std::ranges::stable_sort(concats, std::greater{},
                             [&](NodeId id) { return graph_[id].type.bytes(); });
    for (const NodeId id : concats) {
      const bool must_be_whole = !problem_.options.in_place || constraints_.whole.contains(id);
      if (homes_.home(id) == nullptr) {
        give_own_root(id, must_be_whole);
      }
    }
  }

  void settle_the_rest() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const bool copied_slice = node.is<graph::Slice>() && !problem_.options.in_place;
      if (homes_.home(id) == nullptr && (node.is_computed() || copied_slice)) {
        give_own_root(id, true);
      }
    }
  }

  /// The block-alignment rule: every window of a blocked root starts on a block boundary.
  bool windows_start_on_blocks(NodeId id) const {
    const auto* concat = graph_[id].as<graph::Concat>();
    return concat == nullptr ||
           std::ranges::all_of(problem_.parts[id], [&](const ConcatPart& part) {
             return (concat->axis != 1 || part.start % block_channels == 0) &&
                    windows_start_on_blocks(part.tensor);
           });
  }

  /// Unless `at_any_cost`, only if that stores nothing twice and copies nothing.
  void give_own_root(NodeId id, bool at_any_cost) {
    const TensorType& type = graph_[id].type;
    std::optional<View> blocked;
    if (problem_.options.blocked && !constraints_.unblocked.contains(id) &&
        windows_start_on_blocks(id)) {
      blocked = blocked_view(type.shape, problem_.orders[id]);
    }
    const View view = blocked.value_or(View::dense(type.shape, problem_.orders[id]));
    Proposal proposal = homes_.propose(id, Storage::whole(type.element, next_root(), view), true);
    if (!at_any_cost && !proposal.supply.obstacle.empty()) {
      obstacles_[id] = proposal.supply.obstacle;
      return;
    }
    if (blocked) {
      blocked_roots_[next_root()] = id;
    }
    add_root(Space::arena, id, view);
    homes_.accept(std::move(proposal));
  }

  /// Where the node's elements can be read without a home of its own.
  Storage compose(NodeId id) {
    const Node& node = graph_[id];
    if (const auto* input = node.as<graph::Input>()) {
      return add_root(Space::input, id, View::dense(node.type.shape), input->index);
    }
    if (const auto* constant = node.as<graph::Constant>()) {
      const Storage storage = add_root(Space::constant, id, constant->view);
      plan::Root& root = schedule_.roots.back();
      root.size = constant->storage.size();
      root.contents = constant->storage;
      root.identity = constant->identity;
      return storage;
    }
    if (const auto* concat = node.as<graph::Concat>()) {
      Storage joined{node.type, {}};
      for (const ConcatPart& part : problem_.parts[id]) {
        joined.append(storages_[part.tensor].embedded(concat->axis, part.start, 0));
      }
      return joined;
    }
    if (std::optional<Storage> storage = apply_view(node, storages_[node.operands[0]])) {
      return std::move(*storage);
    }
    straighten(node.operands[0]);
    return stand_in(id);
  }

  /// Asks the next attempt for a simpler layout of a tensor.
  void straighten(NodeId id) {
    for (const plan::Piece& piece : storages_[id].pieces) {
      if (const auto blocked = blocked_roots_.find(piece.root); blocked != blocked_roots_.end()) {
        constraints_.unblocked.insert(blocked->second);
        return;
      }
    }
    constraints_.row_major.insert(id);
  }

  /// Lets a failed attempt go on, to find its other failures too.
  Storage stand_in(NodeId id) {
    return add_root(Space::arena, id, View::dense(graph_[id].type.shape));
  }

  void resolve(NodeId id) {
    const Storage* home = homes_.home(id);
    composed_.push_back(graph_[id].is_computed() ? *home : compose(id));
    if (home == nullptr && composed_.back().pieces.size() > most_pieces) {
      constraints_.whole.insert(id);
      composed_.back() = stand_in(id);
    }
    storages_.push_back(home != nullptr ? *home : composed_.back());
  }

  plan::Step compute_step(NodeId id) const {
    const Node& node = graph_[id];
    const graph::NodeIds operands = node.all_operands();
    const size_t first_elementwise =
        node.is<graph::Map>() ? 0 : operands.size() - node.epilogue.operands.size();
    plan::Step step{id, {}, homes_.accepted().stores.at(id), std::nullopt};
    for (size_t i = 0; i < operands.size(); ++i) {
      step.operands.push_back({storages_[operands[i]], i >= first_elementwise});
    }
    return step;
  }

  void emit_steps() {
    std::multimap<NodeId, const Copy*> copies;
    for (const Copy& copy : homes_.accepted().copies) {
      copies.emplace(copy.owner, &copy);
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].is_computed()) {
        schedule_.steps.push_back(compute_step(id));
      }
      for (auto [entry, end] = copies.equal_range(id); entry != end; ++entry) {
        const Copy& copy = *entry->second;
        const Storage& source = copy.source == id ? composed_[id] : storages_[copy.source];
        schedule_.steps.push_back({id, {{source, false}}, copy.window, copy.reason});
      }
    }
  }

  /// A tensor whose readers all found it in other windows does not need its own.
  void drop_unread_stores() {
    std::vector<bool> needed(schedule_.roots.size());
    for (size_t root = 0; root < needed.size(); ++root) {
      needed[root] = schedule_.roots[root].space == Space::output;
    }
    for (size_t i = schedule_.steps.size(); i-- > 0;) {
      plan::Step& step = schedule_.steps[i];
      std::erase_if(step.result.pieces,
                    [&](const plan::Piece& piece) { return !needed[piece.root]; });
      for (const plan::Operand& operand : step.operands) {
        for (const plan::Piece& piece : operand.storage.pieces) {
          needed[piece.root] = needed[piece.root] || !step.result.pieces.empty();
        }
      }
    }
    std::erase_if(schedule_.steps,
                  [](const plan::Step& step) { return step.result.pieces.empty(); });
  }

  const Problem& problem_;
  const Graph& graph_;
  Constraints& constraints_;
  Homes homes_;
  plan::Schedule schedule_;
  std::map<RootId, NodeId> blocked_roots_;
  /// Why each concat that is read in pieces has no root.
  std::map<NodeId, std::string> obstacles_;
  /// By node: where it lies in terms of its operands, and where its readers find it.
  std::vector<Storage> composed_;
  std::vector<Storage> storages_;
};

} // namespace

plan::Schedule place(const Graph& graph, const PlacementOptions& options) {
  const Problem problem{graph, options, preferred_orders(graph),
                        find_concat_parts(graph, options.in_place)};
  Constraints constraints;
  for (;;) {
    const size_t known = constraints.size();
    Attempt attempt(problem, constraints);
    if (constraints.size() == known) {
      return attempt.finish();
    }
  }
}

} // namespace sennit::memory
