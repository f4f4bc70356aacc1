#include "vectorize/definitions.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

namespace sennit::vectorize {

using namespace kernel;

namespace {

bool accumulates(Op op) {
  constexpr std::array ops{Op::add,     Op::subtract, Op::multiply, Op::multiply_add, Op::minimum,
                           Op::maximum, Op::bit_and,  Op::bit_or,   Op::bit_xor};
  return std::ranges::count(ops, op) > 0;
}

} // namespace

Definitions::Definitions(const Function& function) : definitions_(function.types.size()) {
  visit(function.body);
  for (size_t id = 0; id < definitions_.size(); ++id) {
    definitions_[id].is_flag = function.types[id] == condition_type;
  }
}

void Definitions::visit(const Region& region) {
  for (const Value parameter : region.parameters) {
    definitions_[parameter.id] = {nullptr, &region};
  }
  for (BlockId block = 0; block < region.blocks.size(); ++block) {
    for (const Instruction& instruction : region.blocks[block].instructions) {
      const std::vector<Value>& operands = instruction.operands;
      const bool passes_on = instruction.op == Op::phi || instruction.op == Op::yield;
      for (auto operand = operands.begin(); operand != operands.end(); ++operand) {
        Definition& used = definitions_[operand->id];
        used.users += std::find(operands.begin(), operand, *operand) == operand ? 1 : 0;
        used.is_used_directly = used.is_used_directly || !passes_on || used.region != &region;
      }
      for (const Value result : instruction.results) {
        definitions_[result.id] = {&instruction, &region, block};
      }
      for (const Region& inner : instruction.regions) {
        visit(inner);
      }
      if (instruction.op == Op::loop || instruction.op == Op::repeat) {
        // Whatever else a loop takes or yields comes before the carried values.
        const Region& body = instruction.regions[0];
        for (size_t i = 0; i < instruction.results.size(); ++i) {
          mark_reduction(body, body.parameters.rbegin()[i], body.yielded().rbegin()[i]);
        }
      }
    }
  }
}

void Definitions::mark_reduction(const Region& body, Value carried, Value next) {
  std::set<uint32_t> derived{carried.id};
  const auto is_derived = [&](Value value) { return derived.contains(value.id); };
  std::vector<const Instruction*> links;
  for (const Block& block : body.blocks) {
    for (const Instruction& instruction : block.body()) {
      if ((instruction.op == Op::phi || accumulates(instruction.op)) &&
          std::ranges::any_of(instruction.operands, is_derived)) {
        derived.insert(instruction.results[0].id);
        links.push_back(&instruction);
      }
    }
  }
  std::set<uint32_t> feeding{next.id};
  std::vector<Value> chain;
  bool computes = false;
  for (const Instruction* link : std::views::reverse(links)) {
    if (const Instruction& instruction = *link; feeding.contains(instruction.results[0].id)) {
      chain.push_back(instruction.results[0]);
      computes = computes || instruction.op != Op::phi;
      for (const Value operand : instruction.operands) {
        feeding.insert(operand.id);
      }
    }
  }
  for (const Value value : chain) {
    definitions_[value.id].is_in_reduction = definitions_[value.id].is_in_reduction || computes;
  }
}

} // namespace sennit::vectorize
