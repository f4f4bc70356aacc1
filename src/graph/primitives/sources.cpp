#include "graph/primitives/sources.hpp"

#include "base/element.hpp"
#include "base/limits.hpp"
#include "graph/graph.hpp"
#include "graph/repeats.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

/// Up to this many distinct elements are keyed by value. Shape arithmetic reaches the same numbers
/// by other routes for other shapes, and what is folded from them should still be found again.
constexpr int64_t most_elements_keyed_by_value = 64;

std::string_view bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()), tensor.bytes()};
}

void require_within_storage(const Constant& constant) {
  Size first = constant.view.offset;
  Size last = constant.view.offset;
  for (const Factors& axis : constant.view.axes) {
    for (const Factor& factor : axis) {
      Size& end = factor.stride < 0 ? first : last;
      end = checked_add(end, checked_multiply(factor.extent - 1, factor.stride));
    }
  }
  require(first >= 0 && last < constant.storage.size(), "the view ", constant.view,
          " reaches outside its storage of ", constant.storage.type());
}

} // namespace

OpenType Input::infer(const Operands& in) {
  in.expect_count(0);
  return in.node().is_open ? OpenType() : in.declared();
}

Constant Constant::of(const Tensor& tensor) {
  return {tensor, View::dense(tensor.shape()),
          digest_of(tensor.element(), Digest::of(bytes_of(tensor)))};
}

Constant Constant::unique(const Tensor& tensor) {
  return {tensor, View::dense(tensor.shape()), Digest::unique()};
}

Constant Constant::filled(Scalar value, const Sizes& shape) {
  const Tensor element(value.type, {});
  value.store(element.data(), 0);
  Constant constant = of(element);
  constant.view = View::dense(Sizes(shape.size(), 1)).broadcast(shape);
  return constant;
}

Tensor Constant::dense() const {
  const SizedType type{storage.element(), view.shape()};
  if (type.bytes() == 0 || !view.is_dense()) {
    if (const Size count = volume(type.shape); count > storage.size()) {
      limits::generated_elements.check(count);
    }
    return gather_view(storage, view);
  }
  std::byte* first = storage.data() + view.offset * static_cast<int64_t>(size_of(type.element));
  return Tensor::borrow(type, first, std::make_shared<Tensor>(storage));
}

Tensor Constant::aligned() const {
  const Tensor tensor = dense();
  return reinterpret_cast<uintptr_t>(tensor.data()) % size_of(tensor.element()) == 0
             ? tensor
             : tensor.clone();
}

Digest Constant::key() const {
  const Repeats repeats = Repeats::of({view}, view.shape());
  if (const View distinct = repeats.removed_from(view);
      !distinct.is_open() && volume(repeats.distinct) <= most_elements_keyed_by_value) {
    const Tensor elements = gather_view(storage, distinct);
    return digest_of(repeats.shape, repeats.digits, elements.type(), bytes_of(elements));
  }
  return digest_of(identity, view);
}

SizedType Constant::infer(const Operands& in) const {
  in.expect_count(0);
  SizedType type{storage.element(), view.shape()};
  if (!is_empty(type)) {
    require_within_storage(*this);
  }
  return type;
}

SizedType SizeList::infer(const Operands& in) const {
  in.expect_count(0);
  const SizedType& type = in.declared();
  require(can_hold(type.element) && volume(type.shape) == values.size(), values.size(),
          " sizes do not make ", type);
  return type;
}

SizedType Iota::infer(const Operands& in) {
  in.expect_count(0);
  require(is_integer(in.declared().element), "iota gives integers, not ", in.declared());
  return in.declared();
}

SizedType Entropy::infer(const Operands& in) {
  in.expect_count(0);
  return {ElementType::u64, {}};
}

} // namespace sennit::graph
