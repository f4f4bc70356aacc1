#include "vectorize/trip_count.hpp"

#include "kernel/lanes.hpp"
#include "kernel/operations.hpp"

namespace sennit::vectorize {

using namespace kernel;

namespace {

using Known = std::optional<Scalar>;

Known constant_of(Expr expr) {
  return expr.builder->constant_of(expr);
}

/// Runs the body of a loop on those values that are constants.
class Simulation {
public:
  Simulation(const Function& function, const Region& body, const Predication& predication,
             const Bindings& bindings)
      : function_(function), body_(body), predication_(predication), bindings_(bindings) {}

  void start_round(const std::vector<Known>& carried) {
    values_.clear();
    for (size_t i = 0; i < carried.size(); ++i) {
      values_[body_.parameters[i].id] = carried[i];
    }
  }

  Known operator()(Term term) {
    const Node node = predication_.terms()[term];
    Known result = node.kind == TermKind::value ? (*this)(node.value()) : std::nullopt;
    if (result && term.negated) {
      result->bits ^= 1U;
    }
    return result;
  }

private:
  Known operator()(Value value) {
    const Definition& definition = predication_.definitions()[value];
    if (definition.region != &body_) {
      return constant_of(bindings_[value]);
    }
    if (!values_.contains(value.id)) {
      const Known result = compute(*definition.instruction, function_.type_of(value).element);
      values_[value.id] = result;
    }
    return values_[value.id];
  }

  Known compute(const Instruction& instruction, ElementType element) {
    if (instruction.op == Op::constant) {
      return Scalar{element, static_cast<uint64_t>(instruction.immediates[0])};
    }
    if (!is_lane_wise(instruction.op) && instruction.op != Op::convert) {
      return std::nullopt;
    }
    std::vector<Scalar> operands;
    for (const Value operand : instruction.operands) {
      const Known known = (*this)(operand);
      if (!known) {
        return std::nullopt;
      }
      operands.push_back(*known);
    }
    return fold(instruction.op, element, operands);
  }

  const Function& function_;
  const Region& body_;
  const Predication& predication_;
  const Bindings& bindings_;
  std::map<uint32_t, Known> values_;
};

} // namespace

std::optional<int> count_trips(const Instruction& repeat, const Predication& predication,
                               const Bindings& bindings, int limit) {
  const Region& body = repeat.regions[0];
  const std::vector<Term>& yielded = predication[body].yielded;
  std::vector<Known> carried;
  for (const Expr initial : bindings[repeat.operands]) {
    carried.push_back(constant_of(initial));
  }
  Simulation simulate(predication.function(), body, predication, bindings);
  for (int trips = 1; trips <= limit; ++trips) {
    simulate.start_round(carried);
    const Known goes_on = simulate(yielded[0]);
    if (!goes_on || goes_on->bits == 0) {
      return goes_on ? std::optional(trips) : std::nullopt;
    }
    for (size_t i = 0; i < carried.size(); ++i) {
      carried[i] = simulate(yielded[1 + i]);
    }
  }
  return std::nullopt;
}

} // namespace sennit::vectorize
