// The operators whose results have as many elements as the data says. They run between two stages,
// as plain code.
#pragma once

#include "base/formula.hpp"
#include "runtime/host/tensors.hpp"

#include <array>

namespace sennit::runtime {

struct HostOperator {
  /// Each has the operands and results of the ONNX operator, all present, with floats in f32 and
  /// conditions as booleans. An empty tensor stands for an option that is left out.
  enum class Kind : std::uint8_t { non_zero, compress, unique, non_max_suppression };

  Kind kind = Kind::non_zero;
  /// Of `compress` and `unique`.
  size_t axis = 0;
  /// Of `unique`.
  bool sorts = true;
  /// Of `non_max_suppression`.
  bool is_centered = false;
  SENNIT_FIELDS(kind, axis, sorts, is_centered)

  size_t operand_count() const;
  size_t result_count() const { return kind == Kind::unique ? 4 : 1; }
  /// Of a result, given those of the first operand.
  OpenAxes open_axes(size_t result, OpenAxes operand) const;
  /// The results share no memory with the operands.
  Tensors run(const Tensors& operands) const;
};

constexpr std::array<std::string_view, 4> enumerators(HostOperator::Kind /*tag*/) {
  return {"NonZero", "Compress", "Unique", "NonMaxSuppression"};
}

} // namespace sennit::runtime
