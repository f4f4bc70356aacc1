// Reads the types and constants of a SPIR-V data graph as tensors.
#pragma once

#include "import/tosa/program.hpp"
#include "spirv/constants.hpp"

namespace sennit::import::tosa {

class SpirvValues {
public:
  /// `module` must outlive this.
  SpirvValues(const spirv::Module& module, const spirv::Specialization& specialization)
      : module_(module), constants_(module, specialization) {}

  /// A value of that type, without a name. A scalar counts as a tensor without axes, and an array
  /// of scalars as one with one axis. Integers are signless here, and come out as signed.
  Value declare(spirv::Id type) const;
  /// The types of the members of a struct or of an array of tensors, or else `type` alone.
  std::vector<spirv::Id> members(spirv::Id type) const;

  int64_t integer(spirv::Id constant) const;
  /// Null and replicated constants are broadcasts, and take no memory.
  const graph::Constant& constant(spirv::Id constant);

private:
  ElementType read_element_type(spirv::Id type) const;
  std::optional<std::vector<Dimension>> read_tensor_shape(const spirv::Instruction& type) const;
  TensorType read_constant_type(spirv::Id constant) const;
  graph::Constant read_constant(spirv::Id constant);
  uint64_t read_element(spirv::Id constant, const TensorType& whole) const;
  graph::Constant read_composite(const spirv::Instruction& composite, const TensorType& type);
  void require_part(spirv::Id part, const TensorType& whole) const;

  const spirv::Module& module_;
  spirv::Constants constants_;
  /// Each is read once, since it may be a part of others any number of times.
  std::unordered_map<spirv::Id, graph::Constant> tensors_;
};

} // namespace sennit::import::tosa
