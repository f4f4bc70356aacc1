// Operators that depend on the order along an axis: extremes, sorting and running totals.
#include "import/onnx/operators.hpp"
#include "import/onnx/wide_math.hpp"
#include "ops/for_each_index.hpp"

#include <bit>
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
    require(shape[axis] > 0, "axis ", axis, " is empty");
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

/// Sorted runs of keys, as [rows, runs, length], and where each key came from.
struct Runs {
  NodeId keys = 0;
  NodeId origins = 0;
};

/// Merges neighbouring runs, and keeps the first `limit` of each. Every key finds its place by a
/// binary search in the other run, and on a tie the earlier run goes first.
Runs merge_pairs(Builder& builder, const Runs& runs, int64_t limit) {
  const SizedType type = builder.type(runs.keys);
  const Size missing = type.shape[1] % 2;
  const NodeId keys = builder.pad(runs.keys, 1, 0, missing, builder.scalar(highest(type.element)));
  const NodeId origins = builder.pad(runs.origins, 1, 0, missing, filled(builder, i64, 0));
  const Sizes shape = builder.shape(keys);
  const Sizes merged{shape[0], shape[1] / 2, std::min<Size>(2 * shape[2], limit)};
  const NodeIds results =
      ops::for_each_index(builder, "merge", shape, [&](Arrays& arrays, const Exprs& at) {
        kernel::Builder& code = arrays.code();
        const Array all = arrays.read(keys);
        const Expr key = all.load(at);
        const Expr length = all.extent(2);
        const Expr steps = arrays.argument(std::bit_width(static_cast<uint64_t>(shape[2])));
        const auto narrow = [&](Expr step, const Exprs& before) {
          const Expr probe = before[0] + (code.index(1) << (steps - 1 - step));
          const Expr other = all.load({at[0], at[1] ^ 1, minimum(probe, length) - 1});
          const Expr precedes = (other < key) | (equal(other, key) & equal(at[1] & 1, 1));
          return Exprs{select((probe <= length) & precedes, probe, before[0])};
        };
        const Exprs place{at[0], at[1] >> 1,
                          at[2] + code.loop(0, steps, 1, {code.index(0)}, narrow)[0]};
        const Array merged_keys = arrays.write({type.element, merged});
        code.if_then(place[2] < merged_keys.extent(2), [&] {
          merged_keys.store(place, key);
          arrays.write({i64, merged}).store(place, arrays.read(origins).load(at));
        });
      });
  return {results[0], results[1]};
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
  const Sizes singles{count_of(shape, 0, last), shape[last], 1};
  Runs runs{builder.reshape(keys, singles),
            builder.broadcast(positions(builder, shape[last], 2), singles)};
  while (count > 0 && builder.shape(runs.keys)[1] > 1) {
    runs = merge_pairs(builder, runs, count);
  }
  shape[last] = count;
  const NodeId best =
      count > 0 ? builder.reshape(runs.origins, shape) : filled(builder, i64, 0, shape);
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
  return builder.reshape(totals[0], builder.shape(input));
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
