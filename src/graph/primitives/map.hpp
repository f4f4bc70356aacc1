// Element-wise functions, on their own or fused into another primitive.
#pragma once

#include "graph/primitive.hpp"

namespace sennit::graph {

/// Applies an element function to operands that all have the result's shape. Any types.
struct Map {
  static constexpr Traits traits{"map", Family::map};

  kernel::SharedFunction function;
  SENNIT_FIELDS(function)

  SizedType infer(const Operands& in) const;
};

/// A map that runs inside another operator. Its function takes the element that passes through,
/// then one element of each of `operands`, which have the shape of the tensor that passes through.
struct FusedMap {
  kernel::SharedFunction function;
  NodeIds operands;
  SENNIT_FIELDS(function, operands)

  explicit operator bool() const { return function != nullptr; }
};

/// What an element function makes of `operands`, which must all have `shape`.
SizedType mapped_type(const kernel::SharedFunction& function,
                      const std::vector<SizedType>& operands, const Sizes& shape);

} // namespace sennit::graph
