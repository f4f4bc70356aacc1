#include "ops/transposed_convolution.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <numeric>

namespace sennit::ops {
namespace {

using graph::NodeId;
using graph::WindowAxis;

/// Each phase is a step of its own.
constexpr int64_t most_phases = 4096;

/// A plain convolution in the making. Its result is all zeros if some axis had nothing to add.
struct Phase {
  NodeId input = 0;
  NodeId weights = 0;
  graph::Window window;
  bool is_zero = false;
};

/// Narrows the next axis to the `count` outputs that leave `remainder`.
Phase narrow(graph::Builder& builder, Phase phase, const WindowAxis& whole, int64_t remainder,
             Size count) {
  const size_t axis = 2 + phase.window.size();
  const int64_t common = std::gcd(whole.stride, whole.dilation);
  const int64_t tap_step = whole.stride / common;
  // The last tap reaches back the furthest, and so becomes the first.
  const auto reach = [&](int64_t tap) {
    return remainder + whole.pad_before - tap * whole.dilation;
  };
  // Where no tap can land on these outputs, the search would visit them all.
  int64_t last_tap = reach(0) % common == 0 ? whole.taps - 1 : -1;
  while (last_tap >= 0 && reach(last_tap) % whole.stride != 0) {
    --last_tap;
  }
  WindowAxis& plain =
      phase.window.emplace_back(last_tap / tap_step + 1, 1, whole.dilation / common);
  const int64_t first = reach(last_tap) / whole.stride;
  const Size end = first + count + plain.span() - 1;
  const int64_t first_inside = std::max<int64_t>(first, 0);
  const Size end_inside = std::min(end, builder.shape(phase.input)[axis]);
  phase.is_zero = phase.is_zero || last_tap < 0 || first_inside >= end_inside;
  if (!phase.is_zero) {
    plain.pad_before = first_inside - first;
    plain.pad_after = (end - end_inside).guarded();
    phase.input = builder.slice(phase.input, axis, first_inside, end_inside - first_inside);
    phase.weights = builder.slice(phase.weights, axis, last_tap, plain.taps, -tap_step);
  }
  return phase;
}

struct Interleaver {
  graph::Builder& builder;
  const graph::Window& window;
  const Convolve& convolve;
  /// Of one phase.
  Sizes shape;
  const std::function<NodeId(NodeId)>& finish;

  NodeId build(const Phase& phase) const {
    if (phase.window.size() == window.size()) {
      const Scalar zero{builder.type(phase.input).element, 0};
      return finish(phase.is_zero ? builder.broadcast(builder.scalar(zero), shape)
                                  : convolve(phase.input, phase.weights, phase.window));
    }
    const size_t axis = 2 + phase.window.size();
    const WindowAxis& whole = window[phase.window.size()];
    graph::NodeIds parts;
    Sizes joined;
    for (int64_t remainder = 0; remainder < whole.stride; ++remainder) {
      const NodeId part = build(narrow(builder, phase, whole, remainder, shape[axis]));
      joined = builder.shape(part);
      Sizes stacked = joined;
      stacked.push_back(1);
      std::rotate(stacked.begin() + axis + 1, stacked.end() - 1, stacked.end());
      parts.push_back(builder.reshape(part, stacked));
    }
    joined[axis] *= whole.stride;
    return builder.reshape(builder.concat(parts, axis + 1), joined);
  }
};

/// [C, O / groups, ...] to [O, C / groups, ...]
NodeId by_output(graph::Builder& builder, NodeId weights, int64_t groups) {
  Sizes shape = builder.shape(weights);
  Sizes grouped = shape;
  grouped[0] /= groups;
  grouped.insert(grouped.begin(), groups);
  Axes order = identity_order(grouped.size());
  std::swap(order[1], order[2]);
  shape[0] = groups * shape[1];
  shape[1] = grouped[1];
  return builder.reshape(builder.transpose(builder.reshape(weights, grouped), order), shape);
}

} // namespace

NodeId transposed_convolution(graph::Builder& builder, NodeId input, NodeId weights,
                              const graph::Window& window, int64_t groups,
                              const Sizes& output_extents,
                              const std::function<NodeId(NodeId)>& finish, Convolve convolve) {
  const Sizes given = builder.shape(input);
  const Sizes filter = builder.shape(weights);
  require(filter.size() == given.size() && filter[0] == given[1] && groups > 0 &&
              given[1] % groups == 0,
          "the weights ", filter, " do not fit the input ", given, " in ", groups, " groups");
  Sizes shape{given[0], filter[1] * groups};
  int64_t phases = 1;
  for (size_t i = 0; i < window.size(); ++i) {
    require(output_extents[i] > 0, "the output would have the extents ", output_extents);
    phases = checked_multiply(phases, window[i].stride);
    shape.push_back(divide_up(output_extents[i], window[i].stride));
  }
  if (phases > most_phases) {
    fail_unsupported("the strides multiply to ", phases, ", and the limit is ", most_phases);
  }
  if (!convolve) {
    convolve = [&](NodeId part, NodeId taps, const graph::Window& plain) {
      return builder.convolution(part, taps, plain, groups);
    };
  }
  NodeId result = Interleaver{builder, window, convolve, shape, finish}.build(
      {input, by_output(builder, weights, groups), {}, given[1] == 0});
  for (size_t i = 0; i < window.size(); ++i) {
    result = builder.slice(result, 2 + i, 0, output_extents[i]);
  }
  return result;
}

} // namespace sennit::ops
