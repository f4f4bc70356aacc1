#include "optimize/normalize.hpp"

#include "optimize/match.hpp"
#include "optimize/rewrite.hpp"

#include <algorithm>

namespace sennit::optimize {
namespace {

using kernel::Exprs;
using kernel::Op;

/// The elements that share a statistic: the middle axis of a tensor seen as [outer, extent, inner].
struct Lines {
  Size outer = 1;
  Size extent = 1;

  bool operator==(const Lines&) const = default;
};

/// Absent unless `id` is a broadcast that repeats only neighbouring axes.
std::optional<Lines> repeated_lines(const Graph& graph, NodeId id) {
  if (!graph[id].is<graph::Broadcast>()) {
    return std::nullopt;
  }
  const Sizes& from = graph[graph[id].operands[0]].type.shape;
  const Sizes& to = graph[id].type.shape;
  Lines lines;
  Size inner = 1;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (from[axis] == to[axis]) {
      (lines.extent == 1 ? lines.outer : inner) *= to[axis];
    } else if (inner == 1) {
      lines.extent *= to[axis];
    } else {
      return std::nullopt;
    }
  }
  return lines;
}

/// A tensor less its mean, and then divided by its deviation, all along the same lines. Reshapes
/// change neither the order of the elements nor the lines, so it looks through them.
class Matcher {
public:
  Matcher(const Graph& graph, Lines lines) : graph_(graph), lines_(lines) {}

  /// For x - mean(x), the sum of x.
  const Node* centering_sum(NodeId id) const {
    const Node& difference = at(id);
    if (!computes(difference, Op::subtract) ||
        repeated_lines(graph_, difference.operands[1]) != lines_) {
      return nullptr;
    }
    const Node* sum = sum_under_mean(graph_[difference.operands[1]].operands[0]);
    return sum != nullptr && &at(sum->operands[0]) == &at(difference.operands[0]) ? sum : nullptr;
  }

  /// For sqrt(mean((x - mean(x)) ^ 2) + epsilon), where `sum` is that of x, the epsilon.
  std::optional<double> epsilon_of_deviation(NodeId id, const Node& sum) const {
    if (!computes(at(id), 1, [](const Exprs& x) { return square_root(x[0]); })) {
      return std::nullopt;
    }
    const std::optional<WithConstant> padded =
        with_constant(graph_, at(at(id).operands[0]), Op::add);
    const Node* squares = padded ? sum_under_mean(padded->variable) : nullptr;
    if (!padded || squares == nullptr) {
      return std::nullopt;
    }
    const Node& square = at(squares->operands[0]);
    const bool multiplies = computes(square, Op::multiply) ||
                            computes(square, 1, [](const Exprs& x) { return x[0] * x[0]; });
    // Some exporters subtract the mean once for each use.
    const auto is_centered = [&](NodeId factor) {
      const Node* other = centering_sum(factor);
      return other != nullptr && &at(other->operands[0]) == &at(sum.operands[0]);
    };
    return multiplies && std::ranges::all_of(square.operands, is_centered)
               ? uniform_value(graph_[padded->constant])
               : std::nullopt;
  }

private:
  const Node& at(NodeId id) const { return graph_[beneath_reshapes(graph_, id)]; }

  const Node* sum_under_mean(NodeId id) const {
    const std::optional<WithConstant> mean = with_constant(graph_, at(id), Op::divide);
    if (!mean || lines_.extent.is_open() ||
        uniform_value(graph_[mean->constant]) != static_cast<float>(lines_.extent)) {
      return nullptr;
    }
    const Node& sum = at(mean->variable);
    const auto* reduce = sum.as<graph::Reduce>();
    if (reduce == nullptr || reduce->reducer != graph::Reducer::sum) {
      return nullptr;
    }
    const Sizes& shape = graph_[sum.operands[0]].type.shape;
    const auto axis = shape.begin() + static_cast<int64_t>(reduce->axis);
    return Lines{volume({shape.begin(), axis}), *axis} == lines_ ? &sum : nullptr;
  }

  const Graph& graph_;
  Lines lines_;
};

} // namespace

std::optional<Graph> recognize_normalize(const Graph& graph, graph::Folder& folder) {
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
        const Node& quotient = graph[id];
        const std::optional<Lines> lines = computes(quotient, Op::divide)
                                               ? repeated_lines(graph, quotient.operands[1])
                                               : std::nullopt;
        if (!lines) {
          return std::nullopt;
        }
        const Matcher matcher(graph, *lines);
        const Node* sum = matcher.centering_sum(quotient.operands[0]);
        if (sum == nullptr) {
          return std::nullopt;
        }
        const std::optional<double> epsilon =
            matcher.epsilon_of_deviation(graph[quotient.operands[1]].operands[0], *sum);
        if (!epsilon) {
          return std::nullopt;
        }
        graph::Builder& builder = rewriter.builder();
        const NodeId normalized =
            builder.normalize(rewriter[sum->operands[0]], sum->as<graph::Reduce>()->axis,
                              static_cast<float>(*epsilon));
        return builder.reshape(normalized, quotient.type.shape);
      });
}

} // namespace sennit::optimize
