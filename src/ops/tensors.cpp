// Each of these is a few views, or one map.
#include "ops/tensors.hpp"

#include "evaluate/evaluate.hpp"
#include "ops/for_each_index.hpp"

#include <bit>

namespace sennit::ops {
namespace {

NodeId combined(Builder& builder, const char* name, kernel::Op op, NodeId a, NodeId b) {
  require_same_element(builder, {a, b});
  require(element_of(builder, a) != ElementType::boolean, "expected numbers");
  return builder.map(name, {a, b},
                     [&](const Exprs& x) { return x[0].builder->apply(op, {x[0], x[1]}); });
}

/// Makes `times` copies along a new axis at `place`, which then merges with `axis`.
NodeId repeated(Builder& builder, NodeId input, size_t axis, size_t place, Size times) {
  if (times == 1) {
    return input;
  }
  Sizes shape = builder.shape(input);
  const NodeId single = with_axis(builder, input, place);
  Sizes copies = builder.shape(single);
  copies[place] = times;
  shape[axis] = checked_multiply(shape[axis], times);
  return builder.reshape(builder.broadcast(single, copies), shape);
}

/// Both have at least two axes.
NodeId plain_matrix_product(Builder& builder, NodeId a, NodeId b) {
  const size_t rank = std::max(builder.shape(a).size(), builder.shape(b).size());
  const Sizes left = builder.shape(with_rank(builder, a, rank));
  const Sizes right = builder.shape(with_rank(builder, b, rank));
  require(left[rank - 1] == right[rank - 2], "cannot multiply the matrices ", left, " and ", right);
  const Sizes leading =
      graph::broadcast_shapes(part_of(left, 0, rank - 2), part_of(right, 0, rank - 2));
  a = builder.broadcast(a, joined(leading, part_of(left, rank - 2, rank)));
  const SizedType type{element_of(builder, a), joined(leading, {left[rank - 2], right.back()})};
  // An invocation sums a few rows and columns, which share their loads. It finds the columns in
  // panels that are padded to whole vectors.
  const Size columns = right.back();
  const int64_t height = std::clamp<int64_t>(left[rank - 2].nominal(), 1, 6);
  const int64_t lanes = std::min<int64_t>(16, std::bit_ceil<uint64_t>(columns.nominal()));
  const int64_t width = size_of(type.element) <= 4 && columns.nominal() > 4 * lanes ? 2 : 1;
  const Size count = divide_up(columns, lanes * width);
  const NodeId padded =
      builder.pad(b, builder.shape(b).size() - 1, 0, count * lanes * width - columns,
                  filled(builder, type.element, 0));
  const Sizes split = joined(part_of(right, 0, rank - 1), {count, lanes * width});
  const NodeId panels =
      builder.broadcast(moved_axis(builder, builder.reshape(padded, split), rank - 1, rank - 2),
                        joined(leading, {count, right[rank - 2], lanes * width}));
  const auto code = [&](Arrays& arrays, const Exprs& at) {
    const Array rows = arrays.read(a);
    const Array factors = arrays.read(panels);
    const Exprs batch = part_of(at, 0, rank - 2);
    const Expr panel = at[rank - 2];
    // The spare rows of the last block repeat the last one.
    const auto row = [&](int64_t i) {
      return minimum(at[rank - 1] * height + i, rows.extent(rank - 2) - 1);
    };
    const auto add_term = [&](Expr term, Exprs sums) {
      Exprs own;
      for (int64_t j = 0; j < width; ++j) {
        own.push_back(factors.load(joined(batch, {panel, term, at[rank] + j * lanes})));
      }
      auto sum = sums.begin();
      for (int64_t i = 0; i < height; ++i) {
        const Expr shared = rows.load(joined(batch, {row(i), term}));
        for (const Expr factor : own) {
          *sum =
              is_float(type.element) ? multiply_add(shared, factor, *sum) : *sum + shared * factor;
          ++sum;
        }
      }
      return sums;
    };
    const Exprs zeros(height * width, arrays.code().as({type.element}, 0));
    const Exprs sums = arrays.code().loop(0, rows.extent(rank - 1), 1, zeros, add_term);
    const Array result = arrays.write(type);
    for (int64_t j = 0; j < width; ++j) {
      const Expr column = (panel * width + j) * lanes + at[rank];
      arrays.code().if_then(column < result.extent(rank - 1), [&] {
        for (int64_t i = 0; i < height; ++i) {
          result.store(joined(batch, {row(i), column}), sums[i * width + j]);
        }
      });
    }
  };
  return for_each_index(builder, "matrix_product",
                        joined(leading, {count, divide_up(left[rank - 2], height), lanes}),
                        code)[0];
}

} // namespace

ElementType element_of(const Builder& builder, NodeId tensor) {
  return builder[tensor].type.element;
}

void require_same_element(const Builder& builder, const NodeIds& operands) {
  const ElementType expected = builder[operands.front()].type.element;
  for (const NodeId operand : operands) {
    const ElementType actual = builder[operand].type.element;
    require(actual == expected, "the operands must have one element type, but have ", expected,
            " and ", actual);
  }
}

Sizes require_rank(const Builder& builder, NodeId operand, size_t rank, std::string_view name) {
  Sizes shape = builder.shape(operand);
  require(shape.size() == rank, "'", name, "' has shape ", shape, ", expected ", rank, " axes");
  return shape;
}

Size count_of(const Sizes& shape, size_t begin, size_t end) {
  return volume(part_of(shape, begin, end));
}

std::optional<Tensor> pinned_value(const Builder& builder, NodeId node) {
  if (const auto* constant = builder[node].as<graph::Constant>()) {
    return constant->dense();
  }
  if (builder[node].is<graph::SizeList, graph::Iota>()) {
    return graph::evaluate(builder[node], {});
  }
  return std::nullopt;
}

NodeId filled(Builder& builder, ElementType element, double value, const Sizes& shape) {
  return builder.broadcast(builder.scalar(Scalar::from_double(element, value)), shape);
}

NodeId positions(Builder& builder, Size count, size_t rank, ElementType element) {
  return builder.iota({element, joined({count}, Sizes(rank - 1, 1))});
}

NodeId sum_of(Builder& builder, NodeId a, NodeId b) {
  return combined(builder, "add", kernel::Op::add, a, b);
}

NodeId difference_of(Builder& builder, NodeId a, NodeId b) {
  return combined(builder, "subtract", kernel::Op::subtract, a, b);
}

NodeId product_of(Builder& builder, NodeId a, NodeId b) {
  return combined(builder, "multiply", kernel::Op::multiply, a, b);
}

NodeId quotient_of(Builder& builder, NodeId a, NodeId b) {
  return combined(builder, "divide", kernel::Op::divide, a, b);
}

NodeId chosen(Builder& builder, NodeId condition, NodeId if_true, NodeId if_false) {
  require_same_element(builder, {if_true, if_false});
  return builder.map("select", {condition, if_true, if_false},
                     [](const Exprs& x) { return select(x[0], x[1], x[2]); });
}

NodeId scaled(Builder& builder, NodeId input, double factor) {
  if (factor == 1) {
    return input;
  }
  return builder.map("scale", {input}, [&](const Exprs& x) { return x[0] * factor; });
}

NodeId mean_of(Builder& builder, NodeId input, const Axes& axes) {
  const NodeId sum = builder.reduce(input, axes, graph::Reducer::sum);
  const Size count = volume(permuted(builder.shape(input), axes));
  // An operand and not part of the code, so that another image size needs no other kernel.
  const NodeId divisor = builder.convert(builder.size(count), element_of(builder, sum));
  return builder.map("mean", {sum, divisor}, [](const Exprs& x) { return x[0] / x[1]; });
}

NodeId find_extreme(Builder& builder, NodeId input, size_t axis, graph::Reducer reducer,
                    bool takes_last) {
  const Sizes shape = builder.shape(input);
  if (shape[axis] > std::numeric_limits<std::int32_t>::max()) {
    fail_unsupported("an axis of ", shape[axis], " elements is too long to search");
  }
  const NodeId numbers = builder.widen(input);
  const NodeId places = positions(builder, shape[axis], shape.size() - axis, ElementType::i32);
  const NodeId candidates = builder.map(
      "position", {numbers, builder.reduce(numbers, {axis}, reducer), places}, [&](const Exprs& x) {
        return select(equal(x[0], x[1]) | not_equal(x[0], x[0]), x[2],
                      takes_last ? 0 : std::numeric_limits<std::int32_t>::max());
      });
  const auto choice = takes_last ? graph::Reducer::maximum : graph::Reducer::minimum;
  return builder.reduce(candidates, {axis}, choice);
}

NodeId matrix_product_of(Builder& builder, NodeId a, NodeId b) {
  require_same_element(builder, {a, b});
  const ElementType element = element_of(builder, a);
  if (is_float(element) && element != ElementType::f64) {
    return builder.matrix_product(a, b);
  }
  require(element != ElementType::boolean, "expected numbers");
  require(!builder.shape(a).empty() && !builder.shape(b).empty(), "expected vectors or matrices");
  const bool is_row = builder.shape(a).size() == 1;
  const bool is_column = builder.shape(b).size() == 1;
  NodeId product = plain_matrix_product(builder, with_rank(builder, a, 2),
                                        is_column ? with_axis(builder, b, 1) : b);
  if (is_row) {
    product = picked(builder, product, builder.shape(product).size() - 2, 0);
  }
  return is_column ? picked(builder, product, builder.shape(product).size() - 1, 0) : product;
}

NodeId with_axis(Builder& builder, NodeId input, size_t axis) {
  const Sizes shape = builder.shape(input);
  const Sizes outer = joined(part_of(shape, 0, axis), {1});
  return builder.reshape(input, joined(outer, part_of(shape, axis, shape.size())));
}

NodeId with_rank(Builder& builder, NodeId input, size_t rank) {
  const Sizes shape = builder.shape(input);
  return builder.reshape(input, joined(Sizes(rank - std::min(rank, shape.size()), 1), shape));
}

NodeId picked(Builder& builder, NodeId input, size_t axis, Size position) {
  const NodeId slice = builder.slice(input, axis, position, 1);
  Sizes shape = builder.shape(slice);
  shape.erase(shape.begin() + axis);
  return builder.reshape(slice, shape);
}

NodeId moved_axis(Builder& builder, NodeId input, size_t from, size_t to) {
  Axes order = identity_order(builder.shape(input).size());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return builder.transpose(input, order);
}

NodeId stacked(Builder& builder, NodeIds parts, size_t axis) {
  const Sizes shape = builder.shape(parts.front());
  for (NodeId& part : parts) {
    require(builder.shape(part) == shape, "cannot stack ", shape, " and ", builder.shape(part));
    part = with_axis(builder, part, axis);
  }
  return builder.concat(parts, axis);
}

NodeId tiled(Builder& builder, NodeId input, size_t axis, Size times) {
  return repeated(builder, input, axis, axis, times);
}

NodeId stretched(Builder& builder, NodeId input, size_t axis, Size times) {
  return repeated(builder, input, axis, axis + 1, times);
}

NodeId around_axis(Builder& builder, NodeId input, size_t axis) {
  const Sizes shape = builder.shape(input);
  return builder.reshape(
      input, {count_of(shape, 0, axis), shape[axis], count_of(shape, axis + 1, shape.size())});
}

Expr from_start(Expr index, Expr extent) {
  require(is_integer(index.type().element), "expected integer indices");
  return wrapped(convert(index, ElementType::i64), extent);
}

Expr is_within(Expr position, Expr extent) {
  return (position >= 0) & (position < extent);
}

NodeId take_along(Builder& builder, NodeId data, NodeId indices, size_t axis) {
  const Sizes extents = builder.shape(data);
  const SizedType type{element_of(builder, data),
                       require_rank(builder, indices, extents.size(), "indices")};
  for (size_t i = 0; i < extents.size() && volume(type.shape) > 0; ++i) {
    require(i == axis ? extents[i] > 0 : type.shape[i] <= extents[i], "the indices ", type.shape,
            " do not fit the data ", extents);
  }
  const ElementType position =
      extents[axis] <= std::numeric_limits<int32_t>::max() ? ElementType::i32 : ElementType::i64;
  return for_each_index(builder, "take_along", type.shape, [&](Arrays& arrays, const Exprs& at) {
    const Array source = arrays.read(data);
    const Expr extent = source.extent(axis);
    Exprs from = at;
    const Expr index = arrays.read(indices).load(at);
    require(is_integer(index.type().element), "expected integer indices");
    const Expr bound = convert(extent, position);
    from[axis] =
        convert(clamped(wrapped(convert(index, position), bound), bound), ElementType::i64);
    arrays.write(type).store(at, source.load(from));
  })[0];
}

} // namespace sennit::ops
