#include "memory/place.hpp"

#include "base/error.hpp"
#include "memory/assignment.hpp"
#include "memory/growth.hpp"
#include "memory/layout.hpp"
#include "memory/placement_report.hpp"

#include <algorithm>

namespace sennit::memory {
namespace {

using graph::Graph;
using graph::Node;
using graph::NodeId;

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
  /// Outputs that cannot grow in place, by index.
  std::set<size_t> dense;

  size_t size() const { return unblocked.size() + row_major.size() + whole.size() + dense.size(); }
};

struct Problem {
  const Graph& graph;
  PlacementOptions options;
  std::vector<Axes> orders;
  std::vector<std::vector<ConcatPart>> parts;
  std::vector<bool> starts_on_blocks;
};

/// By node, whether all its regions start on a block boundary, as those of a blocked root must.
std::vector<bool> find_starts_on_blocks(const Graph& graph,
                                        const std::vector<std::vector<ConcatPart>>& parts) {
  std::vector<bool> starts(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    starts[id] = std::ranges::all_of(parts[id], [&](const ConcatPart& part) {
      return (graph[id].as<graph::Concat>()->axis != 1 ||
              part.start.is_always_multiple_of(block_channels)) &&
             starts[part.tensor];
    });
  }
  return starts;
}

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

/// None if nothing reads that result.
std::optional<NodeId> find_result(const Graph& graph, NodeId shader, size_t index) {
  for (NodeId id = shader + 1; id < graph.size() && graph[id].is<graph::Result>(); ++id) {
    if (graph[id].as<graph::Result>()->index == index) {
      return id;
    }
  }
  return index == 0 ? std::optional(shader) : std::nullopt;
}

/// One placement under given constraints. It is good if it had to add none.
class Attempt {
public:
  Attempt(const Problem& problem, Constraints& constraints)
      : problem_(problem), graph_(problem.graph), constraints_(constraints),
        assignments_(problem.graph, problem.parts, problem.options.in_place) {
    // The first request for a tensor wins: those that must be met, then the largest saving.
    settle_outputs();
    settle_row_major_tensors();
    settle_concats();
    settle_shaders();
    settle_the_rest();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      resolve(id);
    }
  }

  /// Nothing if that adds a constraint.
  std::optional<Schedule> finish() {
    emit_steps();
    drop_unread_stores();
    for (const runtime::Growth& growth : schedule_.growths) {
      if (!skip_copy_of_input(schedule_, growth, problem_.options.spare.value_or(0))) {
        constraints_.dense.insert(growth.output);
        return std::nullopt;
      }
    }
    report_placement(graph_, problem_.parts, assignments_, obstacles_, schedule_);
    return std::move(schedule_);
  }

private:
  RootId next_root() const { return static_cast<RootId>(schedule_.roots.size()); }

  Storage add_root(Space space, const std::string& name, ElementType element, const View& view,
                   size_t index = 0) {
    const Storage storage = Storage::whole(element, next_root(), view);
    schedule_.roots.push_back({space, name, element, volume(view.shape()), index});
    return storage;
  }

  Storage add_root(Space space, NodeId id, const View& view, size_t index = 0) {
    return add_root(space, graph_[id].name, graph_[id].type.element, view, index);
  }

  void settle_outputs() {
    for (size_t index = 0; index < graph_.outputs.size(); ++index) {
      const NodeId id = graph_.outputs[index];
      const std::optional<runtime::Growth> growth =
          problem_.options.spare && !constraints_.dense.contains(index) ? find_growth(graph_, index)
                                                                        : std::nullopt;
      const Storage region =
          growth ? add_growing_output(*growth)
                 : add_root(Space::output, id, View::dense(graph_[id].type.shape), index);
      if (region.stored_elements() != 0) {
        assignments_.accept(assignments_.propose(id, region, false));
      }
    }
  }

  Storage add_growing_output(const runtime::Growth& growth) {
    const NodeId id = graph_.outputs[growth.output];
    Sizes shape = graph_[id].type.shape;
    const Size used = shape[growth.axis];
    shape[growth.axis] += problem_.options.spare.value_or(0);
    const Storage region = add_root(Space::output, id, View::dense(shape), growth.output)
                               .sliced(growth.axis, 0, used)
                               .value();
    schedule_.roots.back().used = region.pieces[0].view;
    schedule_.growths.push_back(growth);
    return region;
  }

  void settle_row_major_tensors() {
    for (const NodeId id : constraints_.row_major) {
      const Storage region = add_root(Space::arena, id, View::dense(graph_[id].type.shape));
      assignments_.accept(assignments_.propose(id, region, true));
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
                             [&](NodeId id) { return graph_[id].type.bytes().nominal(); });
    for (const NodeId id : concats) {
      const bool must_be_whole = !problem_.options.in_place || constraints_.whole.contains(id);
      if (assignments_.region_of(id) == nullptr) {
        give_own_root(id, must_be_whole);
      }
    }
  }

  /// From the last, so that shaders that update one another's results all get one region.
  void settle_shaders() {
    for (NodeId id = graph_.size(); id-- > 0;) {
      const auto* shader = graph_[id].as<graph::Shader>();
      for (size_t index = 0; shader != nullptr && index < shader->outputs.size(); ++index) {
        const Storage& region = shader_results_[id].emplace_back(settle_shader_result(id, index));
        if (const std::optional<size_t> initial = shader->outputs[index].initial) {
          assignments_.accept(
              assignments_.propose_for_update(graph_[id].operands[*initial], region, id));
        }
      }
    }
  }

  Storage settle_shader_result(NodeId shader, size_t index) {
    const std::optional<NodeId> id = find_result(graph_, shader, index);
    if (!id) {
      const SizedType& type = graph_[shader].as<graph::Shader>()->outputs[index].type;
      return add_root(Space::arena, graph_[shader].name, type.element, View::dense(type.shape));
    }
    if (assignments_.region_of(*id) == nullptr) {
      give_own_root(*id, true);
    }
    return *assignments_.region_of(*id);
  }

  void settle_the_rest() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const bool copied_slice = node.is<graph::Slice>() && !problem_.options.in_place;
      if (assignments_.region_of(id) == nullptr && (node.is_computed() || copied_slice)) {
        give_own_root(id, true);
      }
    }
  }

  /// Unless `at_any_cost`, only if that stores nothing twice and copies nothing.
  void give_own_root(NodeId id, bool at_any_cost) {
    const SizedType& type = graph_[id].type;
    std::optional<View> blocked;
    if (problem_.options.blocked && !constraints_.unblocked.contains(id) &&
        problem_.starts_on_blocks[id]) {
      blocked = blocked_view(type.shape, problem_.orders[id]);
    }
    const View view = blocked.value_or(View::dense(type.shape, problem_.orders[id]));
    Proposal proposal =
        assignments_.propose(id, Storage::whole(type.element, next_root(), view), true);
    // So vast a concat cannot be read in pieces, and refusing it would trace each inner one anew.
    if (!at_any_cost && !proposal.is_cut_short && !proposal.supply.obstacle.empty()) {
      obstacles_[id] = proposal.supply.obstacle;
      return;
    }
    if (blocked) {
      blocked_roots_[next_root()] = id;
    }
    add_root(Space::arena, id, view);
    assignments_.accept(std::move(proposal));
  }

  /// Where the node's elements can be read without a region of its own.
  Storage compose(NodeId id) {
    const Node& node = graph_[id];
    if (const auto* input = node.as<graph::Input>()) {
      return add_root(Space::input, id, View::dense(node.type.shape), input->index);
    }
    if (const auto* constant = node.as<graph::Constant>()) {
      const Storage storage = add_root(Space::constant, id, constant->view);
      Root& root = schedule_.roots.back();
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
    for (const Piece& piece : storages_[id].pieces) {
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
    const Storage* assigned = assignments_.region_of(id);
    composed_.push_back(graph_[id].is_computed() ? *assigned : compose(id));
    if (assigned == nullptr && composed_.back().pieces.size() > most_pieces) {
      constraints_.whole.insert(id);
      composed_.back() = stand_in(id);
    }
    storages_.push_back(assigned != nullptr ? *assigned : composed_.back());
    if (const auto* shader = graph_[id].as<graph::Shader>()) {
      straighten_buffers(*shader, graph_[id].operands);
    } else if (graph_[id].is<graph::Gather>()) {
      straighten_table(graph_[id]);
    }
  }

  /// Rows that lie across the memory are gathered an element at a time. If most are, it costs less
  /// to store the table by rows.
  void straighten_table(const Node& gather) {
    constexpr int64_t least_row = 16;
    const NodeId table = gather.operands[0];
    const Storage& storage = storages_[table];
    const size_t axis = gather.as<graph::Gather>()->axis;
    if (storage.is_whole() && schedule_.roots[storage.pieces[0].root].space == Space::arena &&
        axis + 1 < storage.rank() && storage.pieces[0].view.step(axis).always_equals(1) &&
        storage.shape().back().nominal() >= least_row &&
        volume(gather.type.shape).nominal() >= volume(storage.shape()).nominal()) {
      constraints_.row_major.insert(table);
    }
  }

  void straighten_buffers(const graph::Shader& shader, const graph::NodeIds& operands) {
    for (const size_t buffer : shader.buffers) {
      if (buffer < operands.size() && !suits_shader(storages_[operands[buffer]])) {
        constraints_.row_major.insert(operands[buffer]);
      }
    }
  }

  Step compute_step(NodeId id) const {
    const Node& node = graph_[id];
    const graph::NodeIds operands = node.all_operands();
    const size_t first_elementwise =
        node.is<graph::Map>() ? 0 : operands.size() - node.epilogue.operands.size();
    Step step{id, {}, assignments_.accepted().stores.at(id), std::nullopt};
    for (size_t i = 0; i < operands.size(); ++i) {
      step.operands.push_back({storages_[operands[i]], i >= first_elementwise});
    }
    if (const auto* shader = node.as<graph::Shader>()) {
      const std::vector<Storage>& results = shader_results_.at(id);
      step.further_results.assign(results.begin() + 1, results.end());
      for (size_t i = 0; i < results.size(); ++i) {
        if (const std::optional<size_t> initial = shader->outputs[i].initial) {
          step.operands[*initial] = {.storage = results[i], .updated = true};
        }
      }
    }
    return step;
  }

  void emit_steps() {
    std::multimap<NodeId, const Copy*> copies;
    for (const Copy& copy : assignments_.accepted().copies) {
      copies.emplace(copy.owner, &copy);
    }
    const auto emit_copies = [&](NodeId id, bool ahead) {
      for (auto [entry, end] = copies.equal_range(id); entry != end; ++entry) {
        const Copy& copy = *entry->second;
        const Storage& source = copy.source == id ? composed_[id] : storages_[copy.source];
        if (copy.prepares_owner == ahead) {
          schedule_.steps.push_back({id, {{source}}, copy.region, copy.reason});
        }
      }
    };
    for (NodeId id = 0; id < graph_.size(); ++id) {
      emit_copies(id, true);
      if (graph_[id].is_computed() && !graph_[id].is<graph::Result>()) {
        schedule_.steps.push_back(compute_step(id));
      }
      emit_copies(id, false);
    }
  }

  /// A tensor whose readers all found it in other regions does not need its own.
  void drop_unread_stores() {
    std::vector<bool> needed(schedule_.roots.size());
    for (size_t root = 0; root < needed.size(); ++root) {
      needed[root] = schedule_.roots[root].space == Space::output;
    }
    for (size_t i = schedule_.steps.size(); i-- > 0;) {
      Step& step = schedule_.steps[i];
      // A shader that runs at all writes all its results.
      const bool runs = std::ranges::any_of(step.further_results, [&](const Storage& result) {
        return needed[result.pieces[0].root];
      });
      std::erase_if(step.result.pieces,
                    [&](const Piece& piece) { return !runs && !needed[piece.root]; });
      for (const Operand& operand : step.operands) {
        for (const Piece& piece : operand.storage.pieces) {
          needed[piece.root] = needed[piece.root] || !step.result.pieces.empty();
        }
      }
    }
    std::erase_if(schedule_.steps, [](const Step& step) { return step.result.pieces.empty(); });
  }

  const Problem& problem_;
  const Graph& graph_;
  Constraints& constraints_;
  Assignments assignments_;
  Schedule schedule_;
  std::map<RootId, NodeId> blocked_roots_;
  /// Why each concat that is read in pieces has no root.
  std::map<NodeId, std::string> obstacles_;
  /// By shader, where each of its outputs lies.
  std::map<NodeId, std::vector<Storage>> shader_results_;
  /// By node: where it lies in terms of its operands, and where its readers find it.
  std::vector<Storage> composed_;
  std::vector<Storage> storages_;
};

} // namespace

Schedule place(const Graph& graph, const PlacementOptions& options) {
  Problem problem{graph, options, preferred_orders(graph),
                  find_concat_parts(graph, options.in_place)};
  problem.starts_on_blocks = find_starts_on_blocks(graph, problem.parts);
  Constraints constraints;
  for (;;) {
    const size_t known = constraints.size();
    Attempt attempt(problem, constraints);
    if (std::optional<Schedule> schedule =
            constraints.size() == known ? attempt.finish() : std::nullopt) {
      return std::move(*schedule);
    }
  }
}

} // namespace sennit::memory
