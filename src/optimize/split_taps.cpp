#include "optimize/split_taps.hpp"

#include "optimize/rewrite.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace sennit::optimize {
namespace {

using graph::Builder;

/// Each is an operand of the sum.
constexpr int64_t most_taps = 9;
/// Storing one tap's result and adding it in takes about as long as this many multiply-adds.
constexpr double partial_sum_cost = 32;

/// Along one axis, the outputs for which one tap sees the input.
struct Reach {
  int64_t tap = 0;
  int64_t first = 0;
  int64_t count = 0;
};
using Reaches = std::array<std::vector<Reach>, 2>;

/// Leaves out the taps that see only padding.
Reaches find_reaches(const graph::Window& window, const Sizes& input, const Sizes& output) {
  Reaches reaches;
  for (size_t i = 0; i < reaches.size(); ++i) {
    for (int64_t tap = 0; tap < window[i].taps; ++tap) {
      const auto outputs_before = [&](int64_t position) {
        const int64_t distance = position - input_position(window[i], 0, tap);
        return std::min<int64_t>(divide_up(std::max<int64_t>(distance, 0), window[i].stride),
                                 output[2 + i]);
      };
      const int64_t first = outputs_before(0);
      if (const int64_t end = outputs_before(input[2 + i]); end > first) {
        reaches[i].push_back({tap, first, end - first});
      }
    }
  }
  return reaches;
}

bool saves_work(const Reaches& reaches, const Sizes& weights, const Sizes& output) {
  double taps_that_count = 1;
  for (size_t i = 0; i < reaches.size(); ++i) {
    double total = 0;
    for (const Reach& reach : reaches[i]) {
      total += static_cast<double>(reach.count);
    }
    taps_that_count *= total / static_cast<double>(output[2 + i]);
  }
  const auto channels = static_cast<double>(weights[1]);
  const auto taps = static_cast<double>(weights[2] * weights[3]);
  // The weights are packed anew for this form, which a narrow gain would not repay.
  constexpr double margin = 1.2;
  return taps_that_count > 0 &&
         taps_that_count * (channels + partial_sum_cost) * margin < taps * channels;
}

/// One tap's part of all the outputs, which is zero beyond its reach.
NodeId convolve_tap(Builder& builder, const Node& node, const std::array<Reach, 2>& reach) {
  const auto& convolution = *node.as<graph::Convolution>();
  NodeId input = node.operands[0];
  NodeId weights = node.operands[graph::Convolution::weights];
  for (size_t i = 0; i < reach.size(); ++i) {
    const graph::WindowAxis& axis = convolution.window[i];
    input = builder.slice(input, 2 + i, input_position(axis, reach[i].first, reach[i].tap),
                          reach[i].count, axis.stride);
    weights = builder.slice(weights, 2 + i, reach[i].tap, 1);
  }
  NodeId part = builder.convolution(input, weights, graph::Window(2), convolution.groups,
                                    convolution.exact_sum);
  for (size_t i = 0; i < reach.size(); ++i) {
    const Size after = node.type.shape[2 + i] - reach[i].first - reach[i].count;
    part = builder.pad(part, 2 + i, reach[i].first, after, builder.scalar({ElementType::f32}));
  }
  return part;
}

NodeId sum_taps(Builder& builder, const Node& node, const Reaches& reaches) {
  std::vector<std::array<Reach, 2>> taps;
  for (const Reach& rows : reaches[0]) {
    for (const Reach& columns : reaches[1]) {
      taps.push_back({rows, columns});
    }
  }
  // A tap that reaches every output comes last, so that the sum fuses into its convolution.
  std::ranges::stable_partition(taps, [&](const std::array<Reach, 2>& tap) {
    return tap[0].count < node.type.shape[2] || tap[1].count < node.type.shape[3];
  });
  NodeIds parts;
  for (const std::array<Reach, 2>& tap : taps) {
    parts.push_back(convolve_tap(builder, node, tap));
  }
  return builder.map("add", parts, [](const kernel::Exprs& terms) {
    kernel::Expr sum = terms[0];
    for (size_t i = 1; i < terms.size(); ++i) {
      sum = sum + terms[i];
    }
    return sum;
  });
}

} // namespace

std::optional<graph::Graph> split_taps(const graph::Graph& graph, graph::Folder& folder) {
  return Rewriter::apply(
      graph, folder, [&](Rewriter& rewriter, NodeId id) -> std::optional<NodeId> {
        const Node& node = graph[id];
        const auto* convolution = node.as<graph::Convolution>();
        const auto is_dilated = [](const graph::WindowAxis& axis) { return axis.dilation > 1; };
        if (convolution == nullptr || node.type.element != ElementType::f32 ||
            std::ranges::none_of(convolution->window, is_dilated)) {
          return std::nullopt;
        }
        const Sizes& weights = graph[node.operands[graph::Convolution::weights]].type.shape;
        const Sizes& input = graph[node.operands[0]].type.shape;
        if (input[2].is_open() || input[3].is_open() || weights[2] * weights[3] > most_taps) {
          return std::nullopt;
        }
        const Reaches reaches = find_reaches(convolution->window, input, node.type.shape);
        if (!saves_work(reaches, weights, node.type.shape)) {
          return std::nullopt;
        }
        return sum_taps(rewriter.builder(), rewriter.translate(node), reaches);
      });
}

} // namespace sennit::optimize
