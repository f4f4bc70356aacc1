#include "graph/size_lists.hpp"

#include "base/lists.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::graph {
namespace {

using kernel::Op;

bool is_short(const SizedType& type) {
  return (!is_float(type.element) || type.element == ElementType::f32) &&
         type.element != ElementType::u64 && !type.shape.is_open() &&
         volume(type.shape) <= SizeList::longest;
}

/// Up to here, f32 holds every integer.
constexpr int64_t largest_float = 1 << 24;

/// Nothing for a float that is no integer, and for minus zero.
std::optional<Size> integer_of(Scalar scalar) {
  const bool is_whole =
      !is_float(scalar.type) || (std::abs(scalar.to_double()) <= largest_float &&
                                 Scalar::from_integer(scalar.type, scalar.to_integer()) == scalar);
  return is_whole ? std::optional<Size>(scalar.to_integer()) : std::nullopt;
}

/// Nothing if it overflows.
template <Size::Op op>
std::optional<Size> arithmetic(Size a, Size b) {
  return Size::try_compute(op, a.peek(), b.peek()) ? std::optional(Size::apply<op>(a, b))
                                                   : std::nullopt;
}

std::optional<Size> compute(Op op, const Sizes& x, ElementType element) {
  const bool is_boolean = element == ElementType::boolean;
  if (is_float(element) && op == Op::divide) {
    return x[1] > 0 ? x[0].exact_quotient(x[1]) : std::nullopt;
  }
  // These could give minus zero.
  if (is_float(element) && (op == Op::multiply || op == Op::negate) &&
      std::ranges::count(x, 0) != 0) {
    return std::nullopt;
  }
  switch (op) {
  case Op::floor:
  case Op::ceiling:
  case Op::round_even:
    return x[0];
  case Op::add:
    return arithmetic<Size::Op::add>(x[0], x[1]);
  case Op::subtract:
    return arithmetic<Size::Op::subtract>(x[0], x[1]);
  case Op::multiply:
    return arithmetic<Size::Op::multiply>(x[0], x[1]);
  case Op::divide:
    return x[1] > 0 ? std::optional(x[0] / x[1]) : std::nullopt;
  case Op::remainder:
    return x[1] > 0 ? std::optional(x[0] % x[1]) : std::nullopt;
  case Op::minimum:
    return std::min(x[0], x[1]);
  case Op::maximum:
    return std::max(x[0], x[1]);
  case Op::negate:
    return arithmetic<Size::Op::subtract>(0, x[0]);
  case Op::absolute:
    return x[0] < 0 ? arithmetic<Size::Op::subtract>(0, x[0]) : x[0];
  case Op::equal:
    return x[0] == x[1];
  case Op::not_equal:
    return x[0] != x[1];
  case Op::less:
    return x[0] < x[1];
  case Op::less_equal:
    return x[0] <= x[1];
  case Op::select:
    return x[0] != 0 ? x[1] : x[2];
  case Op::convert:
    return is_boolean ? Size(x[0] != 0) : x[0];
  case Op::bit_and:
    return is_boolean ? std::optional(min(x[0], x[1])) : std::nullopt;
  case Op::bit_or:
    return is_boolean ? std::optional(max(x[0], x[1])) : std::nullopt;
  case Op::bit_xor:
    return is_boolean ? std::optional<Size>(x[0] != x[1]) : std::nullopt;
  case Op::bit_not:
    return arithmetic<Size::Op::subtract>(is_boolean ? 1 : -1, x[0]);
  default:
    return std::nullopt;
  }
}

/// Whether the type holds it without wrapping around.
bool fits(Size value, ElementType element) {
  if (is_float(element)) {
    return element == ElementType::f32 && value >= -largest_float && value <= largest_float;
  }
  return is_short({element, {}}) && value >= lowest(element).to_integer() &&
         value <= highest(element).to_integer();
}

std::optional<Size> call(const kernel::Function& function, const Sizes& arguments) {
  if (function.body.blocks.size() != 1) {
    return std::nullopt;
  }
  Sizes values(function.types.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    values[function.body.parameters[i].id] = arguments[i];
  }
  for (const kernel::Instruction& instruction : function.body.blocks[0].body()) {
    if (instruction.results.size() != 1) {
      return std::nullopt;
    }
    const ElementType element = function.type_of(instruction.results[0]).element;
    Sizes operands;
    for (const kernel::Value operand : instruction.operands) {
      operands.push_back(values[operand.id]);
    }
    const std::optional<Size> result =
        instruction.op == Op::constant
            ? integer_of({element, static_cast<uint64_t>(instruction.immediates[0])})
            : compute(instruction.op, operands, element);
    if (!result || !fits(*result, element)) {
      return std::nullopt;
    }
    values[instruction.results[0].id] = *result;
  }
  return values[function.results()[0].id];
}

/// By primitive.
struct Folding {
  using Result = std::optional<Sizes>;

  const Graph& graph;
  const Node& node;
  std::vector<Sizes> operands;

  /// The elements of an operand at one position of an axis, in row-major order.
  Sizes slab(size_t operand, size_t axis, int64_t position) const {
    return picked(operand,
                  View::dense(graph[node.operands[operand]].type.shape).sliced(axis, position, 1));
  }

  Sizes picked(size_t operand, const std::optional<View>& view) const {
    Sizes values;
    view.value().for_each_offset(
        [&](int64_t offset) { values.push_back(operands[operand][offset]); });
    return values;
  }

  /// Joins slabs along an axis that `outer` elements precede.
  static Sizes interleaved(const std::vector<Sizes>& slabs, size_t outer) {
    Sizes values;
    for (size_t i = 0; i < outer; ++i) {
      for (const Sizes& each : slabs) {
        append(values, std::span(each).subspan(i * (each.size() / outer), each.size() / outer));
      }
    }
    return values;
  }

  size_t count_before(size_t axis) const { return volume(part_of(node.type.shape, 0, axis)); }

  Result operator()(const Map& map) const {
    Sizes values;
    for (size_t i = 0; i < operands[0].size(); ++i) {
      Sizes arguments;
      for (const Sizes& operand : operands) {
        arguments.push_back(operand[i]);
      }
      const std::optional<Size> value = call(*map.function, arguments);
      if (!value) {
        return std::nullopt;
      }
      values.push_back(*value);
    }
    return values;
  }

  Result operator()(const Concat& concat) const {
    return interleaved(operands, count_before(concat.axis));
  }

  Result operator()(const Gather& gather) const {
    const Size extent = graph[node.operands[Gather::data]].type.shape[gather.axis];
    std::vector<Sizes> slabs;
    for (const Size index : operands[Gather::indices]) {
      if (index.is_open() || index < -extent || index >= extent) {
        return std::nullopt;
      }
      slabs.push_back(slab(Gather::data, gather.axis, index < 0 ? index + extent : index));
    }
    return interleaved(slabs, count_before(gather.axis));
  }

  Result operator()(const Reduce& reduce) const {
    constexpr std::array by_reducer{Op::add, Op::multiply, Op::minimum, Op::maximum};
    Sizes totals = slab(0, reduce.axis, 0);
    for (int64_t position = 1; position < graph[node.operands[0]].type.shape[reduce.axis];
         ++position) {
      const Sizes next = slab(0, reduce.axis, position);
      for (size_t i = 0; i < totals.size(); ++i) {
        const std::optional<Size> total =
            compute(by_reducer.at(static_cast<size_t>(reduce.reducer)), {totals[i], next[i]},
                    node.type.element);
        if (!total || !fits(*total, node.type.element)) {
          return std::nullopt;
        }
        totals[i] = *total;
      }
    }
    return totals;
  }

  template <typename Kind>
  Result operator()(const Kind& /*kind*/) const {
    if constexpr (Kind::traits.family == Family::view) {
      const std::optional<View> view =
          apply_view(node, View::dense(graph[node.operands[0]].type.shape));
      return view && !view->is_open() ? Result(picked(0, view)) : std::nullopt;
    }
    return std::nullopt;
  }
};

} // namespace

std::optional<Sizes> integers_of(const Node& node) {
  if (const auto* list = node.as<SizeList>()) {
    return list->values;
  }
  const auto* constant = node.as<Constant>();
  if (constant == nullptr || constant->view.is_open() || !is_short(node.type)) {
    return std::nullopt;
  }
  Sizes values;
  constant->view.for_each_offset([&](int64_t offset) {
    if (const std::optional<Size> value =
            integer_of(Scalar::load(node.type.element, constant->storage.data(), offset))) {
      values.push_back(*value);
    }
  });
  return values.size() == volume(node.type.shape) ? std::optional(values) : std::nullopt;
}

std::optional<Sizes> fold_integers(const Graph& graph, const Node& node) {
  if (!is_short(node.type) || node.prologue || node.epilogue) {
    return std::nullopt;
  }
  Folding folding{graph, node};
  for (const NodeId operand : node.operands) {
    std::optional<Sizes> values = integers_of(graph[operand]);
    if (!values) {
      return std::nullopt;
    }
    folding.operands.push_back(std::move(*values));
  }
  std::optional<Sizes> values = std::visit(folding, node.operation);
  return values && (SizeList::can_hold(node.type.element) || !values->is_open()) ? values
                                                                                 : std::nullopt;
}

} // namespace sennit::graph
