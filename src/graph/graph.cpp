// The small functions of the graph IR's own types.
#include "graph/graph.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "graph/repeats.hpp"

#include <array>

namespace sennit::graph {
namespace {

/// Up to this many distinct elements are keyed by value. Shape arithmetic reaches the same numbers
/// by other routes for other shapes, and what is folded from them should still be found again.
constexpr int64_t most_elements_keyed_by_value = 64;

std::string_view bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()), tensor.bytes()};
}

} // namespace

Constant Constant::of(const Tensor& tensor) {
  const Digest bytes = Digest::of(bytes_of(tensor));
  return {tensor, View::dense(tensor.shape()), Digest::of(text(tensor.element(), bytes.hex()))};
}

Constant Constant::unique(const Tensor& tensor) {
  return {tensor, View::dense(tensor.shape()), Digest::unique()};
}

Tensor Constant::dense() const {
  const TensorType type{storage.element(), view.shape()};
  if (type.bytes() == 0 || !view.is_dense()) {
    if (const int64_t count = element_count(type.shape); count > storage.size()) {
      limits::generated_elements.check(count);
    }
    return gather_view(storage, view);
  }
  std::byte* first = storage.data() + view.offset * static_cast<int64_t>(size_of(type.element));
  return Tensor::borrow(type, first, std::make_shared<Tensor>(storage));
}

Digest Constant::key() const {
  const Repeats repeats = Repeats::of({view}, view.shape());
  if (element_count(repeats.distinct) <= most_elements_keyed_by_value) {
    const Tensor elements = gather_view(storage, repeats.removed_from(view));
    return Digest::of(text(repeats.shape, repeats.digits, elements.type(), bytes_of(elements)));
  }
  return Digest::of(text(identity.hex(), view));
}

NodeIds Node::all_operands() const {
  NodeIds all = operands;
  all.insert(all.end(), prologue.operands.begin(), prologue.operands.end());
  all.insert(all.end(), epilogue.operands.begin(), epilogue.operands.end());
  return all;
}

void Node::renumber(const NodeIds& new_ids) {
  for (NodeIds* list : {&operands, &prologue.operands, &epilogue.operands}) {
    for (NodeId& id : *list) {
      id = new_ids[id];
    }
  }
}

std::string_view name_of(const Operation& operation) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"input", "constant", "map", "convolution", "matrix_product", "attention", "pool", "reduce",
       "softmax", "normalize", "resize", "gather", "shader", "result", "reshape", "transpose",
       "slice", "broadcast", "concat"});
  static_assert(names.size() == std::variant_size_v<Operation>);
  return names[operation.index()];
}

std::string_view name_of(Reducer reducer) {
  static constexpr auto names =
      std::to_array<std::string_view>({"sum", "product", "minimum", "maximum"});
  return names[static_cast<size_t>(reducer)];
}

Scalar identity_of(Reducer reducer, ElementType element) {
  switch (reducer) {
  case Reducer::minimum:
    return highest(element);
  case Reducer::maximum:
    return lowest(element);
  default:
    return Scalar::from_integer(element, reducer == Reducer::product ? 1 : 0);
  }
}

bool flushes_denormals(const Node& node) {
  const auto* shader = node.as<Shader>();
  return shader != nullptr ? shader->flushes_denormals
                           : node.is<Convolution, MatrixProduct, Attention>();
}

std::optional<View> apply_view(const Node& node, const View& operand) {
  const Shape& shape = node.type.shape;
  if (const auto* transpose = node.as<Transpose>()) {
    return operand.transposed(transpose->permutation);
  }
  if (const auto* slice = node.as<Slice>()) {
    return operand.sliced(slice->axis, slice->start, shape[slice->axis], slice->step);
  }
  if (node.is<Broadcast>()) {
    return operand.broadcast(shape);
  }
  ensure(node.is<Reshape>(), name_of(node.operation), " is not a view");
  return operand.reshaped(shape);
}

} // namespace sennit::graph
