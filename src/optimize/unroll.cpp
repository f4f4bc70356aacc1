#include "optimize/unroll.hpp"

#include "base/limits.hpp"
#include "base/lists.hpp"
#include "base/stop.hpp"
#include "graph/body.hpp"
#include "ops/tensors.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

using graph::Body;
using graph::Graph;
using graph::Loop;
using graph::Node;
using graph::NodeId;
using graph::NodeIds;
using graph::SharedBody;

/// In nodes of the model. Planning takes about 0.1 ms for one, and a round on the host costs a few
/// microseconds.
constexpr int64_t most_unrolled_nodes = 1024;
/// Only one branch will run, so lowering both ahead of time pays only if they are small.
constexpr int64_t largest_specialized_branch = 256;
/// A body's size does not count the functions that it calls, but its graph has their nodes.
constexpr int64_t most_nodes_per_model_node = 8;

/// A graph that is being copied.
struct Frame {
  Graph graph;
  NodeIds arguments;
  NodeIds counterparts;
  /// Of the last control node.
  NodeIds results;

  void take_results(NodeIds given) {
    results = std::move(given);
    counterparts.push_back(results.empty() ? 0 : results[0]);
  }
};

class Unroller {
public:
  Unroller(graph::Folder& folder, bool must_finish) : builder_(folder), must_finish_(must_finish) {}

  Graph run(const Graph& graph) {
    NodeIds inputs;
    for (const NodeId id : graph.inputs) {
      inputs.push_back(builder_.add(graph[id]));
    }
    return builder_.finish(copy({graph, inputs}).value_or(NodeIds()));
  }

private:
  /// Gives the outputs, or nothing if an attempt at unrolling has failed. Each call holds the next,
  /// so their frames lie on the heap.
  std::optional<NodeIds> copy(Frame first) {
    std::vector<Frame> frames;
    frames.push_back(std::move(first));
    for (;;) {
      Frame& frame = frames.back();
      if (frame.counterparts.size() == frame.graph.size()) {
        NodeIds outputs = builder_.adopt_results(frame.graph, frame.counterparts);
        frames.pop_back();
        if (frames.empty()) {
          return outputs;
        }
        frames.back().take_results(std::move(outputs));
        continue;
      }
      const Node& old = frame.graph.nodes[frame.counterparts.size()];
      Node node = old;
      node.renumber(frame.counterparts);
      builder_.set_name(node.name);
      if (!node.is_control()) {
        frame.counterparts.push_back(copy_plain(frame, old, std::move(node)));
      } else if (std::optional<Frame> inlined = enter(frame.graph, old, node)) {
        frames.push_back(std::move(*inlined));
      } else if (std::optional<NodeIds> results = expand(std::move(node))) {
        frame.take_results(std::move(*results));
      } else {
        return std::nullopt;
      }
    }
  }

  NodeId copy_plain(const Frame& frame, const Node& old, Node node) {
    if (const auto* input = old.as<graph::Input>()) {
      return frame.arguments[input->index];
    }
    const auto* result = old.as<graph::Result>();
    return result != nullptr && frame.graph[old.operands[0]].is_control()
               ? frame.results[result->index]
               : builder_.add(std::move(node));
  }

  Frame frame_of(const Body& body, NodeIds arguments) {
    Graph graph = instantiate(body, arguments_of(builder_, arguments), builder_.folder());
    inlined_ += std::max<int64_t>(body.size + 1, graph.size() / most_nodes_per_model_node);
    if (must_finish_ && inlined_ > limits::inlined_onnx_nodes) {
      fail_unsupported("loops and functions unroll to more than ", limits::inlined_onnx_nodes,
                       " nodes");
    }
    return {std::move(graph), std::move(arguments)};
  }

  /// For a call or a branch that can be inlined.
  std::optional<Frame> enter(const Graph& graph, const Node& old, const Node& node) {
    if (const auto* call = node.as<graph::Call>();
        call != nullptr && has_learned(graph, old, node, *call->body)) {
      return frame_of(*call->body, node.operands);
    }
    const auto* branch = node.as<graph::If>();
    const std::optional<Tensor> condition =
        branch != nullptr ? builder_.value(node.operands[graph::If::condition]) : std::nullopt;
    if (!condition) {
      return std::nullopt;
    }
    return with_context(context_of(node), [&] {
      return frame_of(runtime::is_true(*condition) ? *branch->then_body : *branch->else_body,
                      captures_of(node));
    });
  }

  /// Whether the operands of a call tell its body all that it waits for, or something new.
  bool has_learned(const Graph& graph, const Node& old, const Node& node, const Body& body) const {
    const auto waits = [&](const Node& operand, size_t position) {
      return operand.is_open || (!operand.is<graph::Constant, graph::SizeList>() &&
                                 std::ranges::count(body.deciding, position) != 0);
    };
    bool is_waiting = false;
    bool is_new = false;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const bool still_waits = waits(builder_[node.operands[i]], i);
      is_waiting = is_waiting || still_waits;
      is_new = is_new || (!still_waits && waits(graph[old.operands[i]], i));
    }
    return !is_waiting || (is_new && body.takes_open_inputs);
  }

  /// Unrolls a loop, or else keeps the node unless that fails an attempt.
  std::optional<NodeIds> expand(Node node) {
    if (const auto* loop = node.as<Loop>(); loop != nullptr && (loop->may_unroll || must_finish_)) {
      if (std::optional<NodeIds> results = attempt(node, *loop)) {
        return results;
      }
    }
    if (!budget_end_ && !must_finish_) {
      specialize(node);
    }
    builder_.set_name(node.name);
    NodeIds results =
        node.is<graph::Host>()
            ? with_context(context_of(node),
                           [&] { return builder_.control(node.operation, node.operands); })
            : builder_.control(node.operation, node.operands);
    if (results.empty() || builder_[results[0]].is<graph::Constant>()) {
      return results;
    }
    if (must_finish_) {
      fail_unsupported(cause_of(node), ", so the model has no single plan: use CompiledModel::run");
    }
    return budget_end_ ? std::nullopt : std::optional(std::move(results));
  }

  /// The loops within a loop share its budget, and its fate.
  std::optional<NodeIds> attempt(const Node& node, const Loop& loop) {
    const bool is_outermost = !budget_end_ && !must_finish_;
    if (is_outermost) {
      budget_end_ = std::min(inlined_ + most_unrolled_nodes, limits::inlined_onnx_nodes);
    }
    const graph::Builder::Checkpoint checkpoint = builder_.checkpoint();
    std::optional<NodeIds> results =
        with_context(context_of(node), [&] { return unroll_rounds(node, loop); });
    if (!results) {
      builder_.roll_back(checkpoint);
    }
    if (is_outermost) {
      budget_end_.reset();
    }
    return results;
  }

  std::optional<NodeIds> unroll_rounds(const Node& node, const Loop& loop) {
    const std::optional<Tensor> trip_count = builder_.value(node.operands[Loop::trip_count]);
    if (!trip_count) {
      return std::nullopt;
    }
    const int64_t rounds = Scalar::load(ElementType::i64, trip_count->data(), 0).to_integer();
    NodeIds arguments = node.operands;
    std::vector<NodeIds> collected(loop.collected.size());
    for (int64_t round = 0; round < rounds; ++round) {
      if (loop.is_conditional) {
        const std::optional<Tensor> condition = builder_.value(arguments[Loop::first_state]);
        if (!condition) {
          return std::nullopt;
        }
        if (!runtime::is_true(*condition)) {
          break;
        }
      }
      const int64_t expected_rounds = rounds == Loop::endless ? 1 : rounds - round;
      if (budget_end_ && expected_rounds > (*budget_end_ - inlined_) / (loop.body->size + 1)) {
        return std::nullopt;
      }
      builder_.set_name(node.name);
      arguments[0] = builder_.scalar(Scalar::from_integer(ElementType::i64, round));
      for (size_t i = loop.first_sequence(); i < loop.first_capture(); ++i) {
        arguments[i] = ops::picked(builder_, node.operands[i], 0, round);
      }
      const std::optional<NodeIds> outputs = copy(frame_of(*loop.body, arguments));
      if (!outputs) {
        return std::nullopt;
      }
      std::copy_n(outputs->begin(), loop.states, arguments.begin() + Loop::first_state);
      for (size_t i = 0; i < collected.size(); ++i) {
        collected[i].push_back((*outputs)[loop.states + i]);
      }
    }
    builder_.set_name(node.name);
    NodeIds results = part_of(arguments, Loop::first_state, loop.first_sequence());
    for (size_t i = 0; i < collected.size(); ++i) {
      results.push_back(stack(collected[i], loop.collected[i]));
    }
    return results;
  }

  NodeId stack(const NodeIds& parts, const runtime::LoopOutput& output) {
    for (const NodeId part : parts) {
      output.require_same(builder_[parts[0]].type, builder_[part].type);
    }
    return parts.empty() ? builder_.constant(runtime::stack({}, output))
                         : ops::stacked(builder_, parts, 0);
  }

  /// Gives the node concrete bodies, where it can.
  void specialize(Node& node) {
    if (auto* loop = std::get_if<Loop>(&node.operation)) {
      const SharedBody body = specialized(loop->body, arguments_of(builder_, node.operands, *loop));
      if (body->graph && keeps_types(*body->graph, loop->states)) {
        loop->body = body;
      }
    } else if (auto* branch = std::get_if<graph::If>(&node.operation);
               branch != nullptr &&
               branch->then_body->size + branch->else_body->size <= largest_specialized_branch) {
      for (SharedBody* body : {&branch->then_body, &branch->else_body}) {
        *body = specialized(*body, arguments_of(builder_, captures_of(node)));
      }
    }
  }

  SharedBody specialized(const SharedBody& body, const std::vector<graph::Argument>& arguments) {
    if (body->graph) {
      return body;
    }
    try {
      Graph graph = instantiate(*body, arguments, builder_.folder());
      if (std::optional<Graph> unrolled = unroll(graph, builder_.folder())) {
        graph = std::move(*unrolled);
      }
      return concrete_body(std::move(graph), *body);
    } catch (const Error&) {
      // A body that never runs need not fit its operands. One that runs will fail again.
      throw_if_stopped();
      return body;
    }
  }

  static bool keeps_types(const Graph& body, size_t states) {
    for (size_t i = 0; i < states; ++i) {
      const Node& next = body[body.outputs[i]];
      if (next.is_open || next.type != body[body.inputs[Loop::first_state + i]].type) {
        return false;
      }
    }
    return true;
  }

  static NodeIds captures_of(const Node& branch) {
    return part_of(branch.operands, graph::If::first_capture, branch.operands.size());
  }

  static std::string context_of(const Node& node) {
    return text("node '", node.name, "' (", origin_of(node), ')');
  }

  graph::Builder builder_;
  bool must_finish_;
  /// In nodes of the model, with those of failed attempts.
  int64_t inlined_ = 0;
  /// During an attempt: how far `inlined_` may grow.
  std::optional<int64_t> budget_end_;
};

} // namespace

std::optional<Graph> unroll(const Graph& graph, graph::Folder& folder) {
  return graph.has_control_flow() ? std::optional(Unroller(folder, false).run(graph))
                                  : std::nullopt;
}

Graph unroll_all(const Graph& graph, graph::Folder& folder) {
  return Unroller(folder, true).run(graph);
}

} // namespace sennit::optimize
