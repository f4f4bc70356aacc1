#include "optimize/fuse_rounds.hpp"

#include "base/lists.hpp"
#include "graph/body.hpp"
#include "graph/size_lists.hpp"
#include "ops/for_each_index.hpp"
#include "optimize/rewrite.hpp"

#include <algorithm>
#include <map>

namespace sennit::optimize {
namespace {

using graph::Loop;
using kernel::Expr;
using kernel::Exprs;

/// Each row reads all the weights by itself, where a matrix product would share them.
constexpr int64_t most_rows = 4;
/// More would not stay in a core's cache, and are worth several threads.
constexpr int64_t most_weights = int64_t{1} << 18;
constexpr int64_t widest_row = 1024;
constexpr int64_t most_gates = 8;
constexpr int64_t usual_panel_width = 16;
/// With more, what the rounds collect could pass the limits on a tensor.
constexpr int64_t most_rounds = 1 << 22;
/// Keeps the time to compile the kernel bounded.
constexpr size_t most_nodes = 128;

/// Sees each value of a loop's body as [rows, gates * width], or as [rows, 1].
class Rounds {
public:
  Rounds(const Node& node, const Loop& loop)
      : loop_(loop), body_(*loop.body->graph), readers_(body_) {
    const Sizes& state = body_[body_.inputs[Loop::first_state]].type.shape;
    width_ = state.empty() || state.back().is_open() ? 0 : static_cast<int64_t>(state.back());
    rows_ = width_ > 0 ? volume(state) / width_ : Size(0);
    is_fit_ = width_ > 1 && width_ <= widest_row && body_.size() <= most_nodes &&
              body_.checks.empty() && !node.is_open;
    for (NodeId id = 0; id < body_.size(); ++id) {
      is_fit_ = is_fit_ && fits(id);
      weights_ += is_fit_ && is_matrix(id) ? static_cast<int64_t>(volume(body_[id].type.shape)) : 0;
    }
  }

  bool can_fuse() const {
    return is_fit_ && weights_ <= most_weights && rows_ > 0 && rows_ <= most_rows;
  }

  /// The loop's results.
  NodeIds build(graph::Builder& builder, const NodeIds& operands, Size rounds) const {
    // What each source of the body stands for outside it.
    std::map<NodeId, NodeId> sources;
    for (NodeId id = 0; id < body_.size(); ++id) {
      if (const auto* constant = body_[id].as<graph::Constant>()) {
        sources[id] = builder.constant(*constant);
      } else if (const auto* input = body_[id].as<graph::Input>();
                 input != nullptr && input->index != Loop::trip_count) {
        sources[id] = operands[input->index];
      }
    }
    for (auto& [id, source] : sources) {
      const Size columns = body_[id].type.shape.back();
      const Size lines = volume(builder.shape(source)) / columns;
      source = is_matrix(id) ? builder.transpose(builder.reshape(source, {lines * gates_of(id),
                                                                          panels(), panel_width()}),
                                                 {1, 0, 2})
                             : builder.reshape(source, {lines, columns});
    }
    NodeIds results = ops::for_each_row(
        builder, "rounds", rows_, panels(), panel_width(),
        [&](ops::Arrays& arrays, const Exprs& at) {
          emit(arrays, sources, rounds, {at[0], at[1], at[2], at[1] * panel_width() + at[2]});
        });
    for (size_t i = 0; i < results.size(); ++i) {
      const Sizes& shape = body_[body_.outputs[i]].type.shape;
      results[i] = builder.reshape(results[i], i < loop_.states ? shape : joined({rounds}, shape));
    }
    return results;
  }

private:
  /// Of an invocation.
  struct Place {
    Expr row;
    Expr panel;
    Expr in_panel;
    Expr column;
  };

  /// The weights lie in panels of this many columns of each gate, so that they are read in order.
  int64_t panel_width() const {
    return width_ % usual_panel_width == 0 ? usual_panel_width : width_;
  }
  int64_t panels() const { return width_ / panel_width(); }

  size_t input_index(NodeId id) const {
    const auto* input = body_[id].as<graph::Input>();
    return input != nullptr ? input->index : loop_.first_capture();
  }

  /// Whether it is the same in every round, and serves only as the right side of products.
  bool is_matrix(NodeId id) const {
    const Node& node = body_[id];
    return node.is<graph::Input, graph::Constant>() && input_index(id) >= loop_.first_capture() &&
           node.type.shape.size() == 2 && !node.type.shape.is_open() &&
           node.type.element == ElementType::f32 && !readers_.is_output(id) &&
           std::ranges::all_of(readers_.of(id), [&](NodeId reader) {
             return body_[reader].is<graph::MatrixProduct>() && body_[reader].operands[0] != id;
           });
  }

  bool is_gates(Size columns) const {
    return !columns.is_open() && columns % width_ == 0 && columns <= most_gates * width_;
  }
  int64_t gates_of(NodeId id) const { return divide_up(body_[id].type.shape.back(), width_); }

  bool fits(NodeId id) const {
    const Node& node = body_[id];
    if (input_index(id) == Loop::trip_count) {
      return readers_.of(id).empty() && !readers_.is_output(id);
    }
    if (is_matrix(id)) {
      return !graph::is_empty(node.type);
    }
    const Sizes& shape = node.type.shape;
    if (node.is_open || shape.empty() || graph::is_empty(node.type) ||
        !volume(shape).always_equals(rows_ * shape.back()) ||
        !(is_gates(shape.back()) || (shape.back().always_equals(1) && !readers_.is_output(id)))) {
      return false;
    }
    if (const auto* slice = node.as<graph::Slice>()) {
      return slice->axis + 1 == shape.size() && slice->step == 1 && is_gates(slice->start) &&
             is_gates(shape.back());
    }
    if (node.is<graph::MatrixProduct>()) {
      return is_matrix(node.operands[1]) && is_gates(shape.back()) &&
             is_gates(body_[node.operands[0]].type.shape.back());
    }
    return node.is<graph::Input, graph::Constant, graph::Map, graph::Reshape, graph::Broadcast>();
  }

  /// The row passes through shared memory, since each column needs all of it.
  Exprs multiply(ops::Arrays& arrays, const Exprs& row, NodeId matrix, int64_t gates,
                 const Place& at) const {
    kernel::Builder& code = arrays.code();
    const int64_t depth = std::ssize(row) * width_;
    const Expr shared = code.allocate(kernel::AddressSpace::workgroup, ElementType::f32, depth);
    for (int64_t gate = 0; gate < std::ssize(row); ++gate) {
      code.store(shared, at.column + gate * width_, row[gate]);
    }
    code.barrier();
    const Expr weights = arrays.read(matrix).buffer();
    Exprs products = code.loop(
        0, depth, 1, Exprs(gates, code.as({ElementType::f32}, 0)), [&](Expr term, Exprs sums) {
          const Expr factor = code.load(shared, term);
          for (int64_t gate = 0; gate < gates; ++gate) {
            sums[gate] = multiply_add(
                factor,
                code.load(weights,
                          ((at.panel * depth + term) * gates + gate) * panel_width() + at.in_panel),
                sums[gate]);
          }
          return sums;
        });
    code.barrier();
    return products;
  }

  /// `values` has those of its operands, by gate.
  Exprs compute(ops::Arrays& arrays, NodeId id, const std::vector<Exprs>& values,
                const std::map<NodeId, NodeId>& sources, const Place& at) const {
    const Node& node = body_[id];
    const Exprs& first = values[node.operands[0]];
    if (const auto* slice = node.as<graph::Slice>()) {
      return part_of(first, slice->start / width_, slice->start / width_ + gates_of(id));
    }
    if (node.is<graph::MatrixProduct>()) {
      return multiply(arrays, first, sources.at(node.operands[1]), gates_of(id), at);
    }
    Exprs results;
    for (int64_t gate = 0; gate < gates_of(id); ++gate) {
      Exprs arguments;
      for (const NodeId operand : node.operands) {
        arguments.push_back(values[operand][gate % std::ssize(values[operand])]);
      }
      const auto* map = node.as<graph::Map>();
      results.push_back(map != nullptr ? arrays.code().inline_call(*map->function, arguments)[0]
                                       : arguments[0]);
    }
    return results;
  }

  void emit(ops::Arrays& arrays, const std::map<NodeId, NodeId>& sources, Size rounds,
            const Place& at) const {
    const Expr row = at.row;
    const Expr column = at.column;
    kernel::Builder& code = arrays.code();
    const auto load = [&](NodeId id, Expr line) {
      const ops::Array array = arrays.read(sources.at(id));
      Exprs gates;
      for (int64_t gate = 0; gate < gates_of(id); ++gate) {
        gates.push_back(array.load(
            {line, body_[id].type.shape.back() == 1 ? code.index(0) : column + gate * width_}));
      }
      return gates;
    };
    std::vector<ops::Array> results;
    for (const NodeId id : body_.outputs) {
      const SizedType& type = body_[id].type;
      results.push_back(arrays.write(
          {type.element,
           {results.size() < loop_.states ? rows_ : rounds * rows_, type.shape.back()}}));
    }
    const auto store = [&](size_t result, Expr line, std::span<const Expr> gates) {
      for (int64_t gate = 0; gate < std::ssize(gates); ++gate) {
        results[result].store({line, column + gate * width_}, gates[gate]);
      }
    };
    // The gates of all states are carried in a row.
    Exprs initial;
    std::vector<size_t> starts{0};
    for (size_t i = 0; i < loop_.states; ++i) {
      append(initial, load(body_.inputs[Loop::first_state + i], row));
      starts.push_back(initial.size());
    }
    const Expr rows = arrays.argument(rows_);
    const Exprs last =
        code.loop(0, arrays.argument(rounds), 1, initial, [&](Expr round, const Exprs& states) {
          const Expr line = round * rows + row;
          std::vector<Exprs> values(body_.size());
          for (NodeId id = 0; id < body_.size(); ++id) {
            const size_t index = input_index(id);
            if (!body_[id].operands.empty()) {
              values[id] = compute(arrays, id, values, sources, at);
            } else if (index != Loop::trip_count && index < loop_.first_sequence()) {
              values[id] = part_of(states, starts[index - Loop::first_state], starts[index]);
            } else if (index != Loop::trip_count && !is_matrix(id)) {
              values[id] = load(id, index < loop_.first_capture() ? line : row);
            }
          }
          Exprs next;
          for (size_t i = 0; i < body_.outputs.size(); ++i) {
            i < loop_.states ? append(next, values[body_.outputs[i]])
                             : store(i, line, values[body_.outputs[i]]);
          }
          return next;
        });
    for (size_t i = 0; i < loop_.states; ++i) {
      store(i, row, part_of(last, starts[i], starts[i + 1]));
    }
  }

  const Loop& loop_;
  const Graph& body_;
  Readers readers_;
  int64_t width_ = 0;
  Size rows_;
  int64_t weights_ = 0;
  bool is_fit_ = false;
};

/// A sequence that is too short fails in the round that finds it so.
bool are_long_enough(const Graph& graph, const Node& node, const Loop& loop, Size rounds) {
  return std::ranges::all_of(
      part_of(node.operands, loop.first_sequence(), loop.first_capture()),
      [&](NodeId sequence) { return graph[sequence].type.shape[0] >= rounds; });
}

} // namespace

std::optional<Graph> fuse_rounds(const Graph& graph, graph::Folder& folder) {
  return Rewriter::apply_to_results(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeIds> {
        const Node& node = graph[id];
        const auto* loop = node.as<Loop>();
        if (loop == nullptr || !loop->body->graph || loop->is_conditional || loop->states == 0) {
          return std::nullopt;
        }
        const std::optional<Sizes> count = integers_of(graph[node.operands[Loop::trip_count]]);
        const Rounds rounds(node, *loop);
        if (!count || !rounds.can_fuse() || count->front() <= 0 || count->front() > most_rounds ||
            !are_long_enough(graph, node, *loop, count->front())) {
          return std::nullopt;
        }
        const NodeIds operands = rewriter[node.operands];
        return rounds.build(rewriter.builder(), operands, count->front());
      });
}

} // namespace sennit::optimize
