// The values of a module's constants, once its specialization constants are set.
#pragma once

#include "base/element.hpp"
#include "spirv/module.hpp"

#include <sennit/load_options.hpp>
#include <sennit/reports.hpp>

namespace sennit::spirv {

/// Values of specialization constants, by their SpecId.
using Specialization = std::map<std::uint32_t, Number>;

/// The element type that `type` declares, if it is a scalar one.
std::optional<ElementType> find_element_type(const Instruction& type);
/// Throws an invalid-input error unless `number` fits `type`.
Scalar to_scalar(const Number& number, ElementType type);

/// Each specialization constant that has a SpecId, with its default.
std::vector<ParameterInfo> list_specialization_constants(const Module& module);

class Constants {
public:
  /// Throws an invalid-input error for an unknown id, or a value that does not fit its constant.
  /// `module` must outlive this.
  Constants(const Module& module, const Specialization& specialization);

  /// Any scalar constant, `OpSpecConstantOp` included. Integers have their declared signedness.
  Scalar scalar(Id constant) const;
  /// The scalars of a vector, matrix, array or struct, in order. Not for tensors.
  std::vector<Scalar> scalars(Id constant) const;

private:
  const Module& module_;
  /// The specialization constants that are no composites of others.
  std::unordered_map<Id, std::vector<Scalar>> specialized_;
};

} // namespace sennit::spirv
