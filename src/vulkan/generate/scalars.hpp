// The kernel IR's scalar types, constants and operations in SPIR-V. What SPIR-V leaves undefined,
// such as a division by zero, is guarded so that it means what the kernel IR says.
#pragma once

#include "kernel/ir.hpp"
#include "vulkan/generate/module_writer.hpp"

namespace sennit::vulkan {

class ScalarWriter {
public:
  explicit ScalarWriter(ModuleWriter& writer) : writer_(writer) {}

  /// Throws an unsupported error for f16 and bf16.
  Id type(ElementType element);
  Id constant(Scalar scalar);
  Id constant(ElementType element, int64_t number);
  /// From `add` to `select`. `element` is that of the last operand.
  Id apply(kernel::Op op, ElementType element, const Words& operands);
  Id convert(Id value, ElementType source, ElementType target);

private:
  Id apply_native(kernel::Op op, ElementType element, const Words& operands);
  Id select(ElementType element, Id condition, Id if_true, Id if_false);
  Id divide_integers(ElementType element, Id dividend, Id divisor);
  Id integer_remainder(ElementType element, Id dividend, Id divisor);
  Id float_to_integer(Id value, ElementType source, ElementType target);
  Id resize_integer(Id value, ElementType source, ElementType target);

  ModuleWriter& writer_;
};

} // namespace sennit::vulkan
