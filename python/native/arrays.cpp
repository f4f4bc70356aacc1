#include "arrays.hpp"

#include "errors.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

namespace sennit::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr std::array<std::pair<ElementType, Code>, 15> codes{{
    {ElementType::f32, Code::Float},
    {ElementType::f16, Code::Float},
    {ElementType::f64, Code::Float},
    {ElementType::i8, Code::Int},
    {ElementType::i16, Code::Int},
    {ElementType::i32, Code::Int},
    {ElementType::i64, Code::Int},
    {ElementType::u8, Code::UInt},
    {ElementType::u16, Code::UInt},
    {ElementType::u32, Code::UInt},
    {ElementType::u64, Code::UInt},
    {ElementType::boolean, Code::Bool},
    {ElementType::bf16, Code::Bfloat},
    {ElementType::f8e4m3, Code::Float8_E4M3FN},
    {ElementType::f8e5m2, Code::Float8_E5M2},
}};

nb::dlpack::dtype dtype_of(Code code, ElementType element) {
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(element)), 1};
}

std::optional<ElementType> element_of(nb::dlpack::dtype dtype) {
  for (const auto& [element, code] : codes) {
    if (dtype_of(code, element) == dtype) {
      return element;
    }
  }
  return std::nullopt;
}

/// A function of `sennit._arrays`, which has the slow and rare conversions.
nb::object helper(const char* name) {
  return nb::module_::import_("sennit._arrays").attr(name);
}

/// With `start`, only that part of the tensor.
template <typename Array>
nb::object wrap(Tensor tensor, const Shape* start) {
  auto held = std::make_unique<Tensor>(std::move(tensor));
  const nb::capsule owner(held.get(),
                          [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  const Tensor& kept = *held.release();

  const ElementType element = kept.element();
  const Code code =
      std::ranges::find(codes, element, [](auto entry) { return entry.first; })->second;
  const bool numpy_lacks_it =
      code == Code::Bfloat || code == Code::Float8_E4M3FN || code == Code::Float8_E5M2;
  const Shape& extents = start != nullptr ? *start : kept.shape();
  const std::vector<std::size_t> shape(extents.begin(), extents.end());
  Shape strides(start != nullptr ? shape.size() : 0);
  std::exclusive_scan(kept.shape().rbegin(), kept.shape().rbegin() + std::ssize(strides),
                      strides.rbegin(), std::int64_t{1}, std::multiplies{});
  nb::object array = Array(kept.data(), shape.size(), shape.data(), owner,
                           start != nullptr ? strides.data() : nullptr,
                           dtype_of(numpy_lacks_it ? Code::UInt : code, element))
                         .cast();
  return numpy_lacks_it ? array.attr("view")(helper("dtype_of")(to_python(name_of(element))))
                        : array;
}

} // namespace

BorrowedArray::BorrowedArray(Array array, ElementType element)
    : array_(std::move(array)),
      type_{element, Shape(array_.shape_ptr(), array_.shape_ptr() + array_.ndim())} {
  bool is_row_major = true;
  std::int64_t expected = 1;
  for (std::size_t axis = array_.ndim(); axis-- > 0;) {
    is_row_major = is_row_major && (type_.shape[axis] == 1 || array_.stride(axis) == expected);
    expected *= type_.shape[axis];
  }
  if (!is_row_major && expected != 0) {
    for (std::size_t axis = 0; axis < array_.ndim(); ++axis) {
      byte_strides_.push_back(array_.stride(axis) * static_cast<std::int64_t>(size_of(element)));
    }
  }
}

template <typename Typed>
BorrowedArray BorrowedArray::borrow(nb::handle value, std::string_view role,
                                    const TensorInfo& declared, const char* adapter) {
  Typed array;
  if (!value.is_none() && nb::try_cast(value, array, false)) {
    if (const std::optional<ElementType> element = element_of(array.dtype())) {
      return {Array(array), *element};
    }
  }
  const std::string what = std::string(role) + " '" + declared.name + "'";
  const nb::object adapted =
      helper(adapter)(value, to_python(what), to_python(name_of(declared.element)));
  return {Array(nb::cast<Typed>(adapted[0], false)),
          element_named(nb::cast<nb::str>(adapted[1]).c_str())};
}

BorrowedArray BorrowedArray::to_read(nb::handle value, std::string_view role,
                                     const TensorInfo& declared) {
  return borrow<Array>(value, role, declared, "adapt_to_read");
}

BorrowedArray BorrowedArray::to_write(nb::handle value, const TensorInfo& declared) {
  BorrowedArray array =
      borrow<nb::ndarray<nb::device::cpu>>(value, "output", declared, "adapt_to_write");
  if (!array.is_row_major()) {
    throw Error(ErrorKind::invalid, "output '" + declared.name +
                                        "': expected a contiguous array, but got a strided one");
  }
  return array;
}

Tensor BorrowedArray::dense() const {
  return byte_strides_.empty() ? Tensor::borrow(type_, const_cast<void*>(array_.data()))
                               : copy_strided(type_, array_.data(), byte_strides_);
}

nb::object to_numpy(Tensor tensor) {
  return wrap<nb::ndarray<nb::numpy>>(std::move(tensor), nullptr);
}

nb::object start_to_numpy(Tensor tensor, const Shape& shape) {
  return wrap<nb::ndarray<nb::numpy, nb::ro>>(std::move(tensor), &shape);
}

ElementType element_named(std::string_view name) {
  if (const std::optional<ElementType> element = parse_element_type(name)) {
    return *element;
  }
  throw Error(ErrorKind::invalid, "unknown element type '" + std::string(name) + "'");
}

} // namespace sennit::python
