// Python's arrays as Sennit's tensors, and back, without copying.
#pragma once

#include <sennit/reports.hpp>
#include <sennit/strided.hpp>
#include <sennit/tensor.hpp>

#include <cstdint>
#include <nanobind/ndarray.h>
#include <string_view>
#include <vector>

namespace sennit::python {

/// The memory of a NumPy array, a DLPack tensor or a buffer. It must be destroyed with the GIL
/// held; its other members need none.
class BorrowedArray {
public:
  /// Numbers and lists become an array of the type that `declared` has. `role` is for messages.
  static BorrowedArray to_read(nanobind::handle value, std::string_view role,
                               const TensorInfo& declared);
  /// Refuses what is read-only or not row-major.
  static BorrowedArray to_write(nanobind::handle value, const TensorInfo& declared);

  bool is_row_major() const { return byte_strides_.empty(); }
  StridedTensor strided() const { return {type_, array_.data(), byte_strides_}; }
  /// The elements in row-major order: where they are if they have it, or else copied.
  Tensor dense() const;

private:
  using Array = nanobind::ndarray<nanobind::ro, nanobind::device::cpu>;

  template <typename Typed>
  static BorrowedArray borrow(nanobind::handle value, std::string_view role,
                              const TensorInfo& declared, const char* adapter);
  BorrowedArray(Array array, ElementType element);

  Array array_;
  TensorType type_;
  /// Empty if the array is row-major.
  std::vector<std::int64_t> byte_strides_;
};

/// An array that shares the tensor's elements, and keeps them alive.
nanobind::object to_numpy(Tensor tensor);

/// Likewise for the first `shape` elements along each axis, and read-only.
nanobind::object start_to_numpy(Tensor tensor, const Shape& shape);

/// Takes what `name_of` gives.
ElementType element_named(std::string_view name);

} // namespace sennit::python
