// The instructions whose results depend on nothing but their operands, as tables of rules.
#pragma once

#include "import/shader/numbers.hpp"
#include "import/shader/types.hpp"

namespace sennit::import::shader {

/// One use of a rule.
struct Call {
  Ranges& ranges;
  /// Whether a product and a sum may be rounded once.
  bool may_contract;
  const Type& result;
  std::vector<Exprs> operands;
  std::vector<const Type*> types;
};

/// One component of each operand. A scalar operand goes with every component.
struct Component {
  const Call& call;
  size_t index;

  Expr operator[](size_t operand) const {
    const Exprs& scalars = call.operands.at(operand);
    return scalars.at(index % scalars.size());
  }
  ElementType result() const { return call.result.value_type(); }
};

/// A rule sees narrow floats as f32, and its results are converted to the result's types.
struct Rule {
  /// The same for each component.
  Rule(Expr (*function)(const Component&)) : each(function) {}
  Rule(Exprs (*function)(const Call&), size_t most_operands = SIZE_MAX, bool sees_bits = false)
      : whole(function), operands(most_operands), keeps_types(sees_bits) {}

  Expr (*each)(const Component&) = nullptr;
  Exprs (*whole)(const Call&) = nullptr;
  /// Any further operands are literals.
  size_t operands = SIZE_MAX;
  /// Whether narrow floats stay as they are.
  bool keeps_types = false;
};

/// Null if there is none, as for the next.
const Rule* find_rule(spv::Op op);
/// For an instruction of GLSL.std.450.
const Rule* find_extended_rule(uint32_t number);

Exprs evaluate(const Rule& rule, Call call);

/// Both members of a result that is a pair of vectors.
Exprs each_pair(const Call& call, const std::function<std::array<Expr, 2>(const Component&)>& pair);
Expr dot_product(const Call& call, const Exprs& a, const Exprs& b);

} // namespace sennit::import::shader
