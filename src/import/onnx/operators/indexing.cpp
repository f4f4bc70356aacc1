// Operators that read or write at positions from the data. A position out of range fails the run at
// its end. Until then such a read is clamped, and such a write is dropped.
#include "import/onnx/operators.hpp"
#include "ops/for_each_index.hpp"

namespace sennit::import::onnx {
namespace {

using ops::Array;
using ops::Arrays;
using enum ElementType;

size_t read_axis(Call& call, std::string_view name, int64_t fallback) {
  return resolve_axis(call.integer(name, fallback), call.builder().shape(call.input(0)).size());
}

NodeIds gather_elements(Call& call) {
  const size_t axis = read_axis(call, "axis", 0);
  call.require_indices(call.input(1), call.builder().shape(call.input(0))[axis]);
  return {take_along(call.builder(), call.input(0), call.input(1), axis)};
}

/// Turns the tuples along the last axis of input 1 into row-major positions among `extents`, going
/// on from `outer`.
NodeId flat_positions(Call& call, NodeId outer, const Sizes& extents) {
  Builder& builder = call.builder();
  const Sizes shape = builder.shape(call.input(1));
  NodeId result = builder.broadcast(outer, part_of(shape, 0, shape.size() - 1));
  for (int64_t i = 0; i < std::ssize(extents); ++i) {
    const NodeId indices = picked(builder, call.input(1), shape.size() - 1, i);
    call.require_indices(indices, extents[i]);
    const NodeIds operands{result, indices, builder.size(extents[i])};
    result = builder.map("flat_position", operands,
                         [](const Exprs& x) { return x[0] * x[2] + from_start(x[1], x[2]); });
  }
  return result;
}

NodeIds gather_tuples(Call& call) {
  Builder& builder = call.builder();
  const Sizes data = builder.shape(call.input(0));
  const Sizes indices = builder.shape(call.input(1));
  const int64_t batch = call.integer("batch_dims", 0);
  require(batch >= 0 && batch < std::ssize(indices) && indices.back() <= std::ssize(data) - batch &&
              part_of(data, 0, batch) == part_of(indices, 0, batch),
          "the indices ", indices, " do not fit the data ", data, " with ", batch, " batch axes");
  const size_t end = batch + indices.back();
  const NodeId items =
      builder.reshape(positions(builder, count_of(data, 0, batch)),
                      joined(part_of(data, 0, batch), Sizes(indices.size() - 1 - batch, 1)));
  const NodeId rows = flat_positions(call, items, part_of(data, batch, end));
  const Sizes listed = joined({count_of(data, 0, end)}, part_of(data, end, data.size()));
  return {builder.gather(builder.reshape(call.input(0), listed), rows, 0)};
}

/// What an update makes of the element that it lands on. Null for replacing it.
using Merge = Expr (*)(Expr, Expr);

bool is_boolean(Expr x) {
  return x.type().element == boolean;
}

Expr add(Expr x, Expr y) {
  return is_boolean(x) ? x | y : x + y;
}

Merge read_merge(Call& call) {
  const Merge multiply = [](Expr x, Expr y) { return is_boolean(x) ? x & y : x * y; };
  const Merge greater = [](Expr x, Expr y) {
    return is_boolean(x) ? x | y : select(not_equal(x, x), x, maximum(x, y));
  };
  const Merge lesser = [](Expr x, Expr y) {
    return is_boolean(x) ? x & y : select(not_equal(x, x), x, minimum(x, y));
  };
  return call.choice<Merge>(
      "reduction",
      {{"none", nullptr}, {"add", add}, {"mul", multiply}, {"max", greater}, {"min", lesser}});
}

/// With extent 1 on the axes but `axis` along which it only repeats itself.
NodeId without_repeats(Builder& builder, NodeId indices, size_t axis) {
  if (!builder[indices].is<graph::Broadcast>()) {
    return indices;
  }
  const NodeId source =
      with_rank(builder, builder[indices].operands[0], builder.shape(indices).size());
  Sizes shape = builder.shape(source);
  shape[axis] = builder.shape(indices)[axis];
  return builder.broadcast(source, shape);
}

NodeId scatter_along(Builder& builder, NodeId data, NodeId indices, NodeId updates, size_t axis,
                     Merge merge);

/// Replaces whole slices. Each finds its last update first, so that all are then copied in order.
NodeId replace_slices(Builder& builder, NodeId data, NodeId indices, NodeId updates, size_t axis) {
  const NodeId old_slices = around_axis(builder, data, axis);
  const NodeId new_slices = around_axis(builder, updates, axis);
  const SizedType type = builder.type(old_slices);
  const Size count = builder.shape(updates)[axis];
  const NodeId sources =
      scatter_along(builder, filled(builder, i64, -1, {type.shape[1]}),
                    builder.reshape(indices, {count}), positions(builder, count), 0, nullptr);
  const auto code = [&](Arrays& arrays, const Exprs& at) {
    const Expr source = arrays.read(sources).load({at[1]});
    const Array kept = arrays.read(old_slices);
    const Array given = arrays.read(new_slices);
    const Expr value = arrays.code().if_else(
        source < 0, [&] { return Exprs{kept.load(at)}; },
        [&] { return Exprs{given.load({at[0], source, at[2]})}; })[0];
    arrays.write(type).store(at, value);
  };
  return builder.reshape(ops::for_each_index(builder, "replace_slices", type.shape, code)[0],
                         builder.shape(data));
}

/// Whether the updates are whole slices, and so many that copying the others too costs little.
bool replaces_many_slices(const Sizes& data, const Sizes& indices, const Sizes& updates,
                          size_t axis) {
  constexpr int64_t least_slice = 32;
  for (size_t i = 0; i < data.size(); ++i) {
    if (i != axis && !(indices[i].always_equals(1) && updates[i].always_equals(data[i]))) {
      return false;
    }
  }
  return count_of(data, axis + 1, data.size()).nominal() >= least_slice &&
         4 * updates[axis].nominal() >= data[axis].nominal();
}

/// How many of the lines along a row an invocation takes. One vector of invocations should cover a
/// short row, so that the updates are read in order and not in strided passes.
int64_t lines_for_each(Size row) {
  constexpr int64_t vector = 16;
  constexpr int64_t most_lines = 8;
  const bool fits = !row.is_open() && row % vector == 0 && row > 0 && row <= most_lines * vector;
  return fits ? static_cast<int64_t>(row / vector) : 1;
}

/// Each line along `axis` takes its updates in order, so repeated indices give the same result on
/// any number of threads. Where `indices` has extent 1, it serves all lines.
NodeId scatter_along(Builder& builder, NodeId data, NodeId indices, NodeId updates, size_t axis,
                     Merge merge) {
  require_same_element(builder, {data, updates});
  if (merge == nullptr && replaces_many_slices(builder.shape(data), builder.shape(indices),
                                               builder.shape(updates), axis)) {
    return replace_slices(builder, data, indices, updates, axis);
  }
  const ElementType element = element_of(builder, data);
  if (merge != nullptr) {
    data = builder.widen(data);
    updates = builder.widen(updates);
  }
  const Sizes shared = builder.shape(indices);
  Sizes lines = builder.shape(updates);
  lines.erase(lines.begin() + axis);
  const int64_t each = axis == lines.size() ? 1 : lines_for_each(lines.back());
  if (each > 1) {
    lines.back() = lines.back() / each;
  }
  const auto code = [&](Arrays& arrays, const Exprs& line) {
    const Array result = arrays.update(data);
    const Array values = arrays.read(updates);
    const Array places = arrays.read(indices);
    arrays.code().loop(0, values.extent(axis), 1, [&](Expr number) {
      for (int64_t part = 0; part < each; ++part) {
        Exprs at = line;
        at.insert(at.begin() + axis, number);
        at.back() = part > 0 ? at.back() + part * lines.back() : at.back();
        Exprs among_indices = at;
        for (size_t i = 0; i < at.size(); ++i) {
          among_indices[i] = shared[i] == 1 ? arrays.code().index(0) : at[i];
        }
        const Expr value = values.load(at);
        at[axis] = from_start(places.load(among_indices), result.extent(axis));
        arrays.code().if_then(is_within(at[axis], result.extent(axis)), [&] {
          result.store(at, merge != nullptr ? merge(result.load(at), value) : value);
        });
      }
    });
  };
  return builder.convert(ops::for_each_index(builder, "scatter", lines, code)[0], element);
}

/// The floor of (high * 2^32 + low) / count, where the sum itself may not fit into 64 bits.
Expr long_quotient(Expr high, Expr low, Expr count) {
  const Expr upper = high / count - convert(high % count < 0, i64);
  const Expr rest = convert(((high - upper * count) << 32) + low, u64);
  return (upper << 32) + convert(rest / convert(count, u64), i64);
}

/// Each element becomes the mean of itself and its updates. Integers are summed in halves.
NodeId scatter_mean(Builder& builder, NodeId data, NodeId indices, NodeId updates, size_t axis) {
  require_same_element(builder, {data, updates});
  const ElementType element = element_of(builder, data);
  require(element != boolean, "expected numbers");
  const auto total = [&](const char* name, const Builder::ElementCode& part) {
    const NodeId own = builder.map(name, {data}, part);
    return scatter_along(builder, own, indices, builder.map(name, {updates}, part), axis, add);
  };
  const NodeId counts =
      scatter_along(builder, filled(builder, i64, 1, builder.shape(data)), indices,
                    filled(builder, i64, 1, builder.shape(updates)), axis, add);
  if (is_float(element)) {
    const ElementType real = element == f64 ? f64 : f32;
    const NodeId sums = total("convert", [&](const Exprs& x) { return convert(x[0], real); });
    return builder.convert(quotient_of(builder, sums, builder.convert(counts, real)), element);
  }
  const NodeId high = total("high_half", [&](const Exprs& x) {
    return convert(convert(x[0], is_signed(element) ? i64 : u64) >> 32, i64);
  });
  const NodeId low =
      total("low_half", [](const Exprs& x) { return convert(x[0], i64) & 0xffffffff; });
  return builder.map("mean", {high, low, counts}, [&](const Exprs& x) {
    return convert(long_quotient(x[0], x[1], x[2]), element);
  });
}

/// As the attribute `reduction` says.
NodeId scatter(Call& call, NodeId data, NodeId indices, NodeId updates, size_t axis) {
  return call.attribute<std::string>("reduction") == "mean"
             ? scatter_mean(call.builder(), data, indices, updates, axis)
             : scatter_along(call.builder(), data, indices, updates, axis, read_merge(call));
}

NodeIds scatter_elements(Call& call) {
  Builder& builder = call.builder();
  const Sizes data = builder.shape(call.input(0));
  const size_t axis = read_axis(call, "axis", 0);
  const Sizes indices = require_rank(builder, call.input(1), data.size(), "indices");
  require_shape(builder, call.input(2), indices, "updates");
  for (size_t i = 0; i < data.size(); ++i) {
    require(i == axis || indices[i] <= data[i], "the indices ", indices, " do not fit the data ",
            data);
  }
  const NodeId places = without_repeats(builder, call.input(1), axis);
  call.require_indices(places, data[axis]);
  return {scatter(call, call.input(0), places, call.input(2), axis)};
}

NodeIds scatter_tuples(Call& call) {
  Builder& builder = call.builder();
  const Sizes data = builder.shape(call.input(0));
  const Sizes indices = builder.shape(call.input(1));
  require(!indices.empty() && indices.back() <= std::ssize(data), "the indices ", indices,
          " do not fit the data ", data);
  const size_t end = indices.back();
  const Sizes tuples = part_of(indices, 0, indices.size() - 1);
  require_shape(builder, call.input(2), joined(tuples, part_of(data, end, data.size())), "updates");
  const NodeId rows = flat_positions(call, filled(builder, i64, 0), part_of(data, 0, end));
  const Size width = count_of(data, end, data.size());
  const NodeId table = builder.reshape(call.input(0), {count_of(data, 0, end), width});
  const NodeId places = builder.reshape(rows, {volume(tuples), 1});
  const NodeId updates = builder.reshape(call.input(2), {volume(tuples), width});
  return {builder.reshape(scatter(call, table, places, updates, 0), data)};
}

/// A vector with an entry for each position of `axis`, shaped to broadcast.
NodeId along(Builder& builder, NodeId vector, const Sizes& shape, size_t axis,
             std::string_view name) {
  require_shape(builder, vector, {shape[axis]}, name);
  require(element_of(builder, vector) == i64, "'", name, "' must hold i64");
  Sizes line(shape.size(), 1);
  line[axis] = shape[axis];
  return builder.reshape(vector, line);
}

NodeIds tensor_scatter(Call& call) {
  Builder& builder = call.builder();
  const Sizes cache = builder.shape(call.input(0));
  const size_t axis = read_axis(call, "axis", -2);
  Sizes update = cache;
  update[axis] = require_rank(builder, call.input(1), cache.size(), "update")[axis];
  require_shape(builder, call.input(1), update, "update");
  require(axis > 0 && update[axis] <= cache[axis], "the update does not fit along axis ", axis);
  const NodeId given = call.has_input(2) ? call.input(2) : filled(builder, i64, 0, {cache[0]});
  const NodeId starts = along(builder, given, cache, 0, "write_indices");
  NodeId places = sum_of(builder, starts, positions(builder, update[axis], cache.size() - axis));
  const bool wraps = call.choice<bool>("mode", {{"linear", false}, {"circular", true}});
  call.require_within(given, 0,
                      wraps ? Size(highest(i64).to_integer() - static_cast<int64_t>(update[axis]))
                            : cache[axis] - update[axis],
                      "write indices");
  if (wraps) {
    places = builder.map("wrap", {places}, [&](const Exprs& x) { return x[0] % cache[axis]; });
  }
  return {scatter_along(builder, call.input(0), places, call.input(1), axis, nullptr)};
}

NodeIds reverse_sequence(Call& call) {
  Builder& builder = call.builder();
  const Sizes shape = builder.shape(call.input(0));
  const size_t time = read_axis(call, "time_axis", 0);
  const size_t batch = read_axis(call, "batch_axis", 1);
  require(time != batch, "the time and the batch must have different axes");
  const NodeIds operands{positions(builder, shape[time], shape.size() - time),
                         along(builder, call.input(1), shape, batch, "sequence_lens")};
  call.require_within(call.input(1), 0, shape[time], "lengths");
  const NodeId places = builder.map("mirror", operands, [](const Exprs& x) {
    return select(x[0] < x[1], x[1] - 1 - x[0], x[0]);
  });
  return {take_along(builder, call.input(0), builder.broadcast(places, shape), time)};
}

NodeIds one_hot(Call& call) {
  Builder& builder = call.builder();
  const size_t rank = builder.shape(call.input(0)).size() + 1;
  const size_t axis = resolve_axis(call.integer("axis", -1), rank);
  const int64_t depth = call.scalar_input(1).to_integer();
  require_shape(builder, call.input(2), {2}, "values");
  const NodeIds places{with_axis(builder, builder.convert(call.input(0), i64), axis),
                       positions(builder, depth, rank - axis)};
  const NodeId is_hot = builder.map("is_hot", places, [&](const Exprs& x) {
    return equal(call.opset() < 11 ? x[0] : from_start(x[0], x[0].builder->index(depth)), x[1]);
  });
  call.declare_results(call.held_input(2).element);
  return {chosen(builder, is_hot, picked(builder, call.input(2), 0, 1),
                 picked(builder, call.input(2), 0, 0))};
}

NodeIds triangle(Call& call) {
  Builder& builder = call.builder();
  const SizedType type = builder.type(call.input(0));
  const size_t rank = type.shape.size();
  require(rank >= 2, "expected at least 2 axes");
  const NodeId diagonal =
      call.has_input(1) ? builder.reshape(call.input(1), {}) : filled(builder, i64, 0);
  const NodeIds places{positions(builder, type.shape[rank - 2], 2),
                       positions(builder, type.shape[rank - 1]), builder.convert(diagonal, i64)};
  const bool is_upper = call.flag("upper", true);
  const NodeId is_kept = builder.map("triangle", places, [&](const Exprs& x) {
    return is_upper ? x[1] - x[0] >= x[2] : x[1] - x[0] <= x[2];
  });
  return {chosen(builder, is_kept, call.input(0), filled(builder, type.element, 0))};
}

} // namespace

OperatorTable indexing_operators() {
  return {
      {"GatherElements", keeping_form(gather_elements)},
      {"GatherND", keeping_form(gather_tuples)},
      {"OneHot", one_hot},
      {"ReverseSequence", keeping_form(reverse_sequence)},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_tuples},
      {"TensorScatter", tensor_scatter},
      {"Trilu", triangle},
  };
}

} // namespace sennit::import::onnx
