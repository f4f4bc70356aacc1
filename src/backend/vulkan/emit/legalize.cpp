#include "backend/vulkan/emit/legalize.hpp"

#include "backend/vulkan/emit/conversions.hpp"
#include "backend/vulkan/emit/denormals.hpp"
#include "backend/vulkan/emit/rounding.hpp"
#include "base/error.hpp"
#include "kernel/bindings.hpp"
#include "kernel/operations.hpp"
#include "kernel/subgroups.hpp"

#include <algorithm>
#include <map>

namespace sennit::vulkan {
namespace {

using namespace kernel;

/// Dividing by 0 or by -1, which may trap, gives the same as multiplying by it.
Expr divide_integers(Expr dividend, Expr divisor) {
  Expr is_special = equal(divisor, 0);
  if (is_signed(divisor.type().element)) {
    is_special = is_special | equal(divisor, -1);
  }
  return select(is_special, dividend * divisor, dividend / select(is_special, 1, divisor));
}

/// Vulkan leaves a signed remainder undefined for negative operands.
Expr integer_remainder(Expr dividend, Expr divisor) {
  const Expr by_zero = equal(divisor, 0);
  if (!is_signed(divisor.type().element)) {
    return dividend % select(by_zero, 1, divisor);
  }
  return select(by_zero, 0, dividend - divide_integers(dividend, divisor) * divisor);
}

/// lavapipe's own instruction rounds some doubles to the wrong side.
Expr round_by_floor(Expr value) {
  const Expr below = floor(value);
  const Expr fraction = value - below;
  const Expr is_odd = not_equal(floor(below * 0.5), below * 0.5);
  return select((fraction > 0.5) | (equal(fraction, 0.5) & is_odd), ceiling(value), below);
}

/// None if the operation is legal as it is.
Expr guarded_arithmetic(Op op, const Exprs& operands) {
  const Expr a = operands.front();
  const Expr b = operands.back();
  const ElementType element = a.type().element;
  switch (op) {
  case Op::divide:
    return is_float(element) ? refined_quotient(a, b) : divide_integers(a, b);
  case Op::square_root:
    return refined_square_root(a);
  case Op::exact_multiply_add:
    return emulate_exact_multiply_add(a, operands[1], operands[2]);
  case Op::remainder:
    return integer_remainder(a, b);
  case Op::minimum:
    return is_float(element) ? select(a < b, a, b) : Expr{};
  case Op::maximum:
    return is_float(element) ? select(a > b, a, b) : Expr{};
  case Op::shift_left:
  case Op::shift_right:
    return a.builder->apply(op, {a, b & (8 * size_of(element) - 1)});
  case Op::absolute:
    return is_float(element) || is_signed(element) ? Expr{} : a;
  case Op::round_even:
    return element == ElementType::f64 ? round_by_floor(a) : Expr{};
  default:
    return {};
  }
}

/// A CPU's driver takes the processor's own quotients and roots, which are correctly rounded.
bool is_rounded_by_cpu(Op op, Expr operand, const Target& target) {
  return target.is_cpu && is_float(operand.type().element) &&
         (op == Op::divide || op == Op::square_root);
}

Expr legal_operation(Op op, const Exprs& operands) {
  const Expr guarded = guarded_arithmetic(op, operands);
  return guarded ? guarded
                 : operands[0].builder->apply(
                       op, std::vector<Operand>(operands.begin(), operands.end()));
}

/// Vulkan leaves the value of an invocation that is not active undefined.
Expr guarded_shuffle(int size, Expr value, Expr source) {
  source = source & (size - 1);
  const Expr active = subgroup_ballot(size, value.builder->as(condition_type, true));
  const Expr shuffled = subgroup_shuffle(size, value, source);
  return select(has_bit(active, source), shuffled, 0);
}

Type stored_type(Type type) {
  const bool holds_booleans = type.is_buffer() && type.element == ElementType::boolean;
  return holds_booleans ? Type::buffer(ElementType::u8) : type;
}

class Legalizer {
public:
  Legalizer(const Function& source, const Target& target, bool emulates_denormals)
      : source_(source), target_(target), emulates_denormals_(emulates_denormals),
        builder_(source.name), bindings_(source) {}

  Legalized run() {
    Exprs parameters;
    for (const Value parameter : source_.body.parameters) {
      parameters.push_back(builder_.parameter(stored_type(source_.type_of(parameter))));
    }
    rewrite(source_.body, parameters);
    return {builder_.finish(), std::move(tables_)};
  }

private:
  Exprs rewrite(const Region& region, const Exprs& arguments) {
    ensure(region.blocks.size() == 1, "expected ", source_.name, " to be predicated");
    bindings_.bind(region.parameters, arguments);
    for (const Instruction& instruction : region.blocks[0].body()) {
      const Exprs operands = bindings_[instruction.operands];
      bindings_.bind(instruction.results, instruction.regions.empty()
                                              ? Exprs{rewrite_plain(instruction, operands)}
                                              : rewrite_structured(instruction, operands));
    }
    return bindings_[region.yielded()];
  }

  Exprs rewrite_structured(const Instruction& instruction, const Exprs& operands) {
    const auto first = [&](const Exprs& arguments) {
      return rewrite(instruction.regions[0], arguments);
    };
    if (instruction.op == Op::repeat) {
      return builder_.repeat(operands, first);
    }
    if (instruction.op == Op::if_else) {
      return builder_.if_else(
          operands[0], [&] { return first({}); },
          [&] { return rewrite(instruction.regions[1], {}); });
    }
    const auto round = [&](Expr counter, Exprs carried) {
      carried.insert(carried.begin(), counter);
      return first(carried);
    };
    return builder_.loop(operands[0], operands[1], operands[2],
                         {operands.begin() + loop_bounds, operands.end()}, round);
  }

  Expr rewrite_plain(const Instruction& instruction, const Exprs& operands) {
    const Op op = instruction.op;
    const OpClass op_class = describe(op).op_class;
    Expr result;
    if (emulates_denormals_ &&
        (op_class == OpClass::arithmetic || op_class == OpClass::comparison) &&
        operands[0].type().element == ElementType::f32) {
      result = with_gradual_underflow(op, operands, legal_operation);
    }
    if (result) {
      return result;
    }
    if (op_class == OpClass::arithmetic) {
      result =
          is_rounded_by_cpu(op, operands[0], target_) ? Expr{} : guarded_arithmetic(op, operands);
    } else if (op == Op::convert) {
      result = legal_convert(operands[0], source_.type_of(instruction.results[0]).element, target_);
    } else if (op == Op::lookup) {
      result = builder_.gather(table(instruction.immediates), operands[0] & (lookup_entries - 1));
    } else if (op == Op::subgroup_shuffle) {
      result =
          guarded_shuffle(static_cast<int>(instruction.immediates[0]), operands[0], operands[1]);
    } else if (op == Op::prefetch) {
      return {};
    } else if (is_access(op) && operands[0].type() != source_.type_of(instruction.operands[0])) {
      return access_booleans(instruction, operands);
    }
    return result ? result : builder_.replay(source_, instruction, operands);
  }

  Expr access_booleans(const Instruction& access, Exprs operands) {
    if (access.results.empty()) {
      operands[2] = legal_convert(operands[2], ElementType::u8, target_);
      return builder_.emit(access.op, std::nullopt, operands);
    }
    const Type bytes = source_.type_of(access.results[0]).with_element(ElementType::u8);
    return not_equal(builder_.emit(access.op, bytes, operands), 0);
  }

  /// A buffer, since some drivers copy a constant array into every invocation.
  Expr table(const std::vector<int64_t>& entries) {
    Expr& buffer = table_buffers_[entries];
    if (!buffer) {
      buffer = builder_.parameter(Type::buffer(ElementType::i32));
      const Tensor& table = tables_.emplace_back(ElementType::i32, Shape{lookup_entries});
      std::ranges::copy(entries, table.values<int32_t>().begin());
    }
    return buffer;
  }

  const Function& source_;
  const Target& target_;
  bool emulates_denormals_;
  Builder builder_;
  Bindings bindings_;
  std::map<std::vector<int64_t>, Expr> table_buffers_;
  std::vector<Tensor> tables_;
};

} // namespace

Legalized legalize(const Function& function, const Target& target, bool emulates_denormals) {
  return Legalizer(function, target, emulates_denormals).run();
}

} // namespace sennit::vulkan
