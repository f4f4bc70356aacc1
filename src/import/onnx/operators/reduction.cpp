// Reductions over whole axes, the global pools among them.
#include "import/onnx/operators.hpp"
#include "import/onnx/wide_math.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::import::onnx {
namespace {

using graph::Reducer;

/// Leaves each of the axes with extent 1.
using Reduction = NodeId (*)(Builder&, NodeId, const Axes&);

template <Reducer reducer>
NodeId plain(Builder& builder, NodeId input, const Axes& axes) {
  return builder.reduce(input, axes, reducer);
}

NodeId sum_of_magnitudes(Builder& builder, NodeId input, const Axes& axes) {
  const NodeId magnitudes =
      builder.map("absolute", {input}, [](const Exprs& x) { return absolute(x[0]); });
  return builder.reduce(magnitudes, axes, Reducer::sum);
}

NodeId sum_of_squares(Builder& builder, NodeId input, const Axes& axes) {
  const NodeId squares = builder.map("square", {input}, [](const Exprs& x) { return x[0] * x[0]; });
  return builder.reduce(squares, axes, Reducer::sum);
}

/// Integers become f64. `reduce` truncates the result again.
NodeId as_floats(Builder& builder, NodeId input) {
  return is_float(element_of(builder, input)) ? input : builder.convert(input, ElementType::f64);
}

/// The sum of narrow integers need not fit their type, though the mean does.
NodeId mean(Builder& builder, NodeId input, const Axes& axes) {
  const ElementType element = element_of(builder, input);
  const bool is_narrow = is_integer(element) && size_of(element) < 8;
  return mean_of(builder, is_narrow ? builder.convert(input, ElementType::i64) : input, axes);
}

NodeId euclidean_norm(Builder& builder, NodeId input, const Axes& axes) {
  return builder.map("square_root", {sum_of_squares(builder, as_floats(builder, input), axes)},
                     [](const Exprs& x) { return square_root(x[0]); });
}

NodeId log_of_sum(Builder& builder, NodeId input, const Axes& axes) {
  return builder.map("log", {builder.reduce(as_floats(builder, input), axes, Reducer::sum)},
                     [](const Exprs& x) { return logarithm(x[0]); });
}

NodeId log_of_sum_of_powers(Builder& builder, NodeId input, const Axes& axes) {
  input = as_floats(builder, input);
  const NodeId peak = builder.reduce(input, axes, Reducer::maximum);
  const NodeId shift = builder.map(
      "finite", {peak}, [](const Exprs& x) { return select(absolute(x[0]) < HUGE_VAL, x[0], 0); });
  const NodeId powers =
      builder.map("exp", {input, shift}, [](const Exprs& x) { return exponential(x[0] - x[1]); });
  return sum_of(builder, log_of_sum(builder, powers, axes), shift);
}

/// Reduces in a type that has arithmetic, and converts back.
NodeId reduce(Builder& builder, NodeId input, const Axes& axes, Reduction reduction) {
  const ElementType element = builder[input].type.element;
  const NodeId numbers = element == ElementType::boolean ? builder.convert(input, ElementType::u8)
                                                         : builder.widen(input);
  return builder.convert(reduction(builder, numbers, axes), element);
}

Lowering over_axes(Reduction reduction, int64_t axes_input_since = 18) {
  return [=](Call& call) -> NodeIds {
    Builder& builder = call.builder();
    const NodeId input = call.input(0);
    const Sizes shape = builder.shape(input);
    // Like ONNX Runtime, it takes an axis that is listed twice.
    std::set<size_t> distinct;
    for (const int64_t axis : call.integers("axes", 1, axes_input_since).value_or(Integers())) {
      distinct.insert(resolve_axis(axis, shape.size()));
    }
    Axes axes(distinct.begin(), distinct.end());
    if (!call.flag("noop_with_empty_axes") && axes.empty()) {
      axes = identity_order(shape.size());
    }
    const NodeId result = reduce(builder, input, axes, reduction);
    if (call.flag("keepdims", true)) {
      return {result};
    }
    Axes kept;
    std::ranges::set_difference(identity_order(shape.size()), axes, std::back_inserter(kept));
    return {builder.reshape(result, permuted(shape, kept))};
  };
}

Lowering global_pool(Reduction reduction) {
  return [=](Call& call) -> NodeIds {
    Axes axes = identity_order(call.builder().shape(call.input(0)).size());
    require(axes.size() >= 2, "expected at least 2 axes");
    axes.erase(axes.begin(), axes.begin() + 2);
    return {reduce(call.builder(), call.input(0), axes, reduction)};
  };
}

} // namespace

OperatorTable reduction_operators() {
  return {
      {"GlobalAveragePool", global_pool(mean)},
      {"GlobalMaxPool", global_pool(plain<Reducer::maximum>)},
      {"ReduceL1", over_axes(sum_of_magnitudes)},
      {"ReduceL2", over_axes(euclidean_norm)},
      {"ReduceLogSum", over_axes(log_of_sum)},
      {"ReduceLogSumExp", over_axes(log_of_sum_of_powers)},
      {"ReduceMax", over_axes(plain<Reducer::maximum>)},
      {"ReduceMean", over_axes(mean)},
      {"ReduceMin", over_axes(plain<Reducer::minimum>)},
      {"ReduceProd", over_axes(plain<Reducer::product>)},
      {"ReduceSum", over_axes(plain<Reducer::sum>, 13)},
      {"ReduceSumSquare", over_axes(sum_of_squares)},
  };
}

} // namespace sennit::import::onnx
