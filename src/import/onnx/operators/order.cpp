// Operators that depend on the order along an axis: extremes, sorting and running totals.
#include "import/onnx/operators.hpp"
#include "import/onnx/wide_math.hpp"
#include "ops/for_each_index.hpp"

#include <cmath>

namespace sennit::import::onnx {
namespace {

using ops::Array;
using ops::Arrays;
using enum ElementType;

NodeId numbers_input(Call& call) {
  require(element_of(call.builder(), call.input(0)) != boolean, "expected numbers");
  return call.builder().widen(call.input(0));
}

Lowering position_of(graph::Reducer reducer) {
  return [=](Call& call) -> NodeIds {
    Builder& builder = call.builder();
    const NodeId input = numbers_input(call);
    const Sizes shape = builder.shape(input);
    const size_t axis = resolve_axis(call.integer("axis", 0), shape.size());
    require(shape[axis] > 0 ||
                count_of(shape, 0, axis) * count_of(shape, axis + 1, shape.size()) == 0,
            "axis ", axis, " is empty");
    const NodeId places =
        builder.convert(find_extreme(builder, input, axis, reducer, call.flag("select_last_index")),
                        ElementType::i64);
    return {call.flag("keepdims", true) ? places : picked(builder, places, axis, 0)};
  };
}

/// An integer that is ordered like `x`, with NaN above all numbers and both zeros equal.
Expr sort_key(Expr x) {
  if (!is_float(x.type().element)) {
    return x;
  }
  const ElementType element = x.type().element == f32 ? i32 : i64;
  const Expr magnitude = bit_cast(absolute(x), element);
  return select(not_equal(x, x), highest(element).to_integer(),
                select(x < 0, -magnitude, magnitude));
}

NodeIds top_k(Call& call) {
  Builder& builder = call.builder();
  call.ignore("sorted");
  const size_t last = builder.shape(call.input(0)).size() - 1;
  const size_t axis = resolve_axis(call.integer("axis", -1), last + 1);
  const NodeId lines = moved_axis(builder, numbers_input(call), axis, last);
  Sizes shape = builder.shape(lines);
  const int64_t count = call.opset() < 10 ? required(call.attribute<int64_t>("k"), "k")
                                          : call.scalar_input(1).to_integer();
  require(count >= 0 && count <= shape[last], "cannot take ", count, " of ", shape[last],
          " elements");
  const bool descends = call.flag("largest", true);
  const NodeId keys = builder.map("sort_key", {lines}, [&](const Exprs& x) {
    return descends ? ~sort_key(x[0]) : sort_key(x[0]);
  });
  shape[last] = count;
  const NodeId best =
      count > 0 ? builder.partial_sort(keys, count) : filled(builder, i64, 0, shape);
  const NodeId indices = moved_axis(builder, best, last, axis);
  return {take_along(builder, call.input(0), indices, axis), indices};
}

struct Accumulation {
  double initial = 0;
  Expr (*combine)(Expr, Expr) = nullptr;
  /// Whether an element's own total leaves it out.
  bool is_exclusive = false;
  bool is_reversed = false;
};

NodeId accumulate(Builder& builder, NodeId input, size_t axis, const Accumulation& how) {
  constexpr int64_t least_lines = 8;
  const Sizes shape = builder.shape(input);
  // The lanes run across lines, and would have to gather from those of the last axis.
  if (axis > 0 && axis + 1 == shape.size() && shape[axis - 1].nominal() >= least_lines) {
    const NodeId totals =
        accumulate(builder, moved_axis(builder, input, axis, axis - 1), axis - 1, how);
    return moved_axis(builder, totals, axis - 1, axis);
  }
  const NodeId lines = around_axis(builder, input, axis);
  const SizedType type = builder.type(lines);
  const auto code = [&](Arrays& arrays, const Exprs& line) {
    const Array terms = arrays.read(lines);
    const Array totals = arrays.write(type);
    const Expr initial = arrays.code().constant(Scalar::from_double(type.element, how.initial));
    arrays.code().loop(0, terms.extent(1), 1, {initial}, [&](Expr step, const Exprs& total) {
      const Exprs at{line[0], how.is_reversed ? terms.extent(1) - 1 - step : step, line[1]};
      const Expr next = how.combine(total[0], terms.load(at));
      totals.store(at, how.is_exclusive ? total[0] : next);
      return Exprs{next};
    });
  };
  const NodeIds totals =
      ops::for_each_index(builder, "accumulate", {type.shape[0], type.shape[2]}, code);
  return builder.reshape(totals[0], shape);
}

/// The axis decides no shape, so one that comes from the data picks among all the results.
Lowering running_total(double initial, Expr (*combine)(Expr, Expr)) {
  return [=](Call& call) -> NodeIds {
    Builder& builder = call.builder();
    const NodeId input = numbers_input(call);
    const size_t rank = builder.shape(input).size();
    const Accumulation how{initial, combine, call.flag("exclusive"), call.flag("reverse")};
    const NodeId given = builder.reshape(call.input(1), {});
    const bool is_known = builder[given].is<graph::Constant>();
    const size_t first = resolve_axis(is_known ? call.scalar_input(1).to_integer() : 0, rank);
    call.require_within(given, -static_cast<int64_t>(rank), static_cast<int64_t>(rank) - 1,
                        "an axis");
    NodeId result = accumulate(builder, input, first, how);
    for (size_t axis = 1; !is_known && axis < rank; ++axis) {
      const NodeIds operands{given, accumulate(builder, input, axis, how), result};
      result = builder.map("by_axis", operands, [&](const Exprs& x) {
        return select(from_start(x[0], x[0].builder->index(rank)) >= axis, x[1], x[2]);
      });
    }
    return {builder.convert(result, element_of(builder, call.input(0)))};
  };
}

Expr log_of_added_powers(Expr x, Expr y) {
  // Equal infinities have no difference.
  const Expr gap = select(equal(x, y), 0, absolute(x - y));
  return maximum(x, y) + log_of_one_plus(exponential(-gap));
}

NodeIds log_running_sum(Call& call) {
  Builder& builder = call.builder();
  const NodeId input = builder.widen(call.input(0));
  require(is_float(element_of(builder, input)), "expected floats");
  const size_t axis = resolve_axis(call.integer("axis", 0), builder.shape(input).size());
  const NodeId result = accumulate(builder, input, axis, {-HUGE_VAL, log_of_added_powers});
  return call.give({{result, call.held_input(0).element}});
}

} // namespace

OperatorTable order_operators() {
  return {
      {"ArgMax", position_of(graph::Reducer::maximum)},
      {"ArgMin", position_of(graph::Reducer::minimum)},
      {"CumProd", running_total(1, [](Expr x, Expr y) { return x * y; })},
      {"CumSum", running_total(0, [](Expr x, Expr y) { return x + y; })},
      {"LogCumSumExp", log_running_sum},
      {"TopK", top_k},
  };
}

} // namespace sennit::import::onnx
