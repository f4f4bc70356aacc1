// Operators that no other primitive expresses, written as scalar code over arrays:
//
//   for_each_index(builder, "scatter_rows", shape_of_updates, [&](Arrays& arrays, const Exprs& at)
//   {
//     const Expr row = convert(arrays.read(indices).load({at[0]}), ElementType::i64);
//     const Array result = arrays.update(data);
//     arrays.code().if_then((row >= 0) & (row < result.extent(0)),
//                           [&] { result.store({row, at[1]}, arrays.read(updates).load(at)); });
//   });
#pragma once

#include "graph/builder.hpp"

namespace sennit::ops {

using graph::Builder;
using graph::NodeId;
using graph::NodeIds;

/// A row-major tensor, whose sizes are arguments of the code. Coordinates are i64, and nothing
/// checks them: the code must stay inside.
class Array {
public:
  Array(kernel::Expr buffer, kernel::Exprs extents)
      : buffer_(buffer), extents_(std::move(extents)) {}

  kernel::Expr buffer() const { return buffer_; }
  kernel::Expr extent(size_t axis) const { return extents_[axis]; }
  /// Where an element lies in `buffer()`.
  kernel::Expr index(const kernel::Exprs& at) const;
  kernel::Expr load(const kernel::Exprs& at) const;
  void store(const kernel::Exprs& at, kernel::Expr value) const;

private:
  kernel::Expr buffer_;
  kernel::Exprs extents_;
};

/// What the code of `for_each_index` may use. It may ask for these at any point, inside loops too.
class Arrays {
public:
  virtual ~Arrays() = default;

  virtual kernel::Builder& code() = 0;
  /// An i64 that the code does not depend on.
  virtual kernel::Expr argument(Size value) = 0;
  virtual Array read(NodeId tensor) = 0;
  /// Adds a result, all of which the code must write.
  virtual Array write(const SizedType& type) = 0;
  /// Adds a result that starts with the elements of `tensor`.
  virtual Array update(NodeId tensor) = 0;
};

using IndexCode = std::function<void(Arrays& arrays, const kernel::Exprs& at)>;

/// Runs `code` once for each index of `range`, in no order and on many threads, and returns its
/// results in the order in which it added them. Neighbours along the last axis share a vector.
/// A small one with only constant operands is folded.
NodeIds for_each_index(Builder& builder, const std::string& function_name, const Sizes& range,
                       const IndexCode& code);

/// Likewise for [rows, parts, width], where each row is a workgroup, which may use barriers and
/// shared memory. Denormals count as zero, as they do in products.
NodeIds for_each_row(Builder& builder, const std::string& function_name, Size rows, int64_t parts,
                     int64_t width, const IndexCode& code);

} // namespace sennit::ops
