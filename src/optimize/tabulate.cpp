#include "optimize/tabulate.hpp"

#include "kernel/interpret.hpp"
#include "optimize/straight_line.hpp"

#include <algorithm>
#include <cmath>

namespace sennit::optimize {
namespace {

using kernel::Expr;
using kernel::Exprs;
using kernel::Function;
using kernel::Instruction;
using kernel::Op;
using kernel::Value;

/// A lookup takes about this many instructions, with its conversions.
constexpr int lookup_cost = 10;
constexpr int division_cost = 6;

/// What is known of one value of a function without branches.
struct Fact {
  std::optional<Scalar> constant;
  /// Set if it is one of the 256 integers from here on.
  std::optional<int64_t> lowest;
  /// Set if it follows from one such value alone, at this cost.
  Value source;
  int cost = 0;

  bool is_tabulated() const { return lowest && source && cost > lookup_cost; }
};

class Tabulator {
public:
  explicit Tabulator(const Function& function)
      : function_(function), facts_(function.types.size()), definitions_(function.types.size()) {
    for (const Value parameter : function.body.parameters) {
      facts_[parameter.id].lowest = range_of_type(parameter);
    }

    for (const Instruction& instruction : body()) {
      definitions_[instruction.results[0].id] = &instruction;
      facts_[instruction.results[0].id] = learn(instruction);
    }
  }

  bool finds_table() const { return std::ranges::any_of(facts_, &Fact::is_tabulated); }

  Function rewrite() const {
    kernel::Builder builder(function_.name);
    Exprs values(function_.types.size());
    for (const Value parameter : function_.body.parameters) {
      values[parameter.id] = builder.parameter(function_.type_of(parameter));
    }
    for (const Instruction& instruction : body()) {
      const Value result = instruction.results[0];
      const Fact& fact = facts_[result.id];
      values[result.id] = fact.is_tabulated() ? look_up(values[fact.source.id], result)
                                              : replay(builder, instruction, values);
    }
    return builder.finish({values[function_.results()[0].id]});
  }

private:
  std::span<const Instruction> body() const { return function_.body.blocks[0].body(); }

  Expr replay(kernel::Builder& builder, const Instruction& instruction, const Exprs& values) const {
    Exprs operands;
    for (const Value operand : instruction.operands) {
      operands.push_back(values[operand.id]);
    }
    return builder.replay(function_, instruction, operands);
  }

  std::optional<int64_t> range_of_type(Value value) const {
    const ElementType element = function_.type_of(value).element;
    const bool is_byte = element == ElementType::u8 || element == ElementType::i8;
    return is_byte ? std::optional(lowest(element).to_integer()) : std::nullopt;
  }

  /// The second operand of the instruction, if that is `op` with a constant whole number.
  std::optional<double> bound_of(const Instruction* instruction, Op op) const {
    if (instruction == nullptr || instruction->op != op) {
      return std::nullopt;
    }
    const std::optional<Scalar>& bound = facts_[instruction->operands[1].id].constant;
    const bool is_whole = bound && bound->type == ElementType::f32 &&
                          std::abs(bound->to_double()) < 0x1p20 &&
                          bound->to_double() == std::round(bound->to_double());
    return is_whole ? std::optional(bound->to_double()) : std::nullopt;
  }

  /// Matches minimum(maximum(round_even(x), low), high), which gives `low` for a NaN.
  std::optional<int64_t> range_of_clamp(const Instruction& instruction) const {
    const std::optional<double> high = bound_of(&instruction, Op::minimum);
    const Instruction* inner = high ? definitions_[instruction.operands[0].id] : nullptr;
    const std::optional<double> low = bound_of(inner, Op::maximum);
    const Instruction* rounding = low ? definitions_[inner->operands[0].id] : nullptr;
    const bool matches = rounding != nullptr && rounding->op == Op::round_even && *low <= *high &&
                         *high - *low < kernel::lookup_entries;
    return matches ? std::optional(static_cast<int64_t>(*low)) : std::nullopt;
  }

  Fact learn(const Instruction& instruction) const {
    const Value result = instruction.results[0];
    Fact fact;
    if (instruction.op == Op::constant) {
      fact.constant = {function_.type_of(result).element,
                       static_cast<uint64_t>(instruction.immediates[0])};
      return fact;
    }
    fact.lowest =
        instruction.op == Op::minimum ? range_of_clamp(instruction) : range_of_type(result);
    bool has_one_source = true;
    for (const Value operand : instruction.operands) {
      const Fact& known = facts_[operand.id];

      if (known.constant) {
        continue;
      }
      const Value source = known.source || !known.lowest ? known.source : operand;
      has_one_source = has_one_source && source && (!fact.source || fact.source == source);
      fact.source = source;
      fact.cost = std::max(fact.cost, known.source ? known.cost : 0);
    }
    fact.source = has_one_source ? fact.source : Value{};
    fact.cost += instruction.op == Op::divide ? division_cost : 1;
    return fact;
  }

  /// What `result` is above its lowest, by the low byte of its source.
  std::vector<int64_t> make_table(Value result) const {
    const Value source = facts_[result.id].source;
    kernel::Builder builder("entry");
    Exprs values(function_.types.size());
    values[source.id] = builder.parameter(function_.type_of(source));
    for (const Instruction& instruction : body()) {
      const Fact& fact = facts_[instruction.results[0].id];
      if (fact.constant || fact.source == source) {
        values[instruction.results[0].id] = replay(builder, instruction, values);
      }
    }
    const Tensor inputs(function_.type_of(source).element, {kernel::lookup_entries});
    for (int64_t i = 0; i < kernel::lookup_entries; ++i) {
      const int64_t input = *facts_[source.id].lowest + i;
      Scalar::from_integer(inputs.element(), input).store(inputs.data(), input & 0xff);
    }
    const Tensor outputs =
        interpret_elements(builder.finish({values[result.id]}), {inputs}, inputs.shape());
    std::vector<int64_t> table;
    for (int64_t i = 0; i < kernel::lookup_entries; ++i) {
      table.push_back(Scalar::load(outputs.element(), outputs.data(), i).to_integer() -
                      *facts_[result.id].lowest);
    }
    return table;
  }

  Expr look_up(Expr source, Value result) const {
    const Expr index = source.type().element == ElementType::f32
                           ? bit_cast(source + to_low_bits, ElementType::i32)
                           : convert(source, ElementType::i32);
    return convert(lookup(index, make_table(result)) + *facts_[result.id].lowest,
                   function_.type_of(result).element);
  }

  const Function& function_;
  /// By value, both.
  std::vector<Fact> facts_;
  std::vector<const Instruction*> definitions_;
};

} // namespace

std::optional<graph::Graph> tabulate(const graph::Graph& graph, graph::Folder& /*folder*/) {
  return rewrite_straight_lines(graph, [](const kernel::SharedFunction& function) {
    const Tabulator tabulator(*function);
    return tabulator.finds_table() ? std::make_shared<const Function>(tabulator.rewrite())
                                   : function;
  });
}

} // namespace sennit::optimize
