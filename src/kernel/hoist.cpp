#include "kernel/hoist.hpp"

#include "kernel/compact.hpp"
#include "kernel/operations.hpp"

#include <algorithm>
#include <unordered_set>

namespace sennit::kernel {
namespace {

/// None of these reads memory, or can trap.
bool only_computes(Op op) {
  return is_lane_wise(op) || describe(op).op_class == OpClass::conversion;
}

/// Appends what it takes out of the body's first block to `before`.
void hoist_from(Region& body, std::vector<Instruction>& before) {
  std::unordered_set<uint32_t> varying;
  const auto note_varying = [&](const std::vector<Value>& values) {
    std::ranges::transform(values, std::inserter(varying, varying.end()), &Value::id);
  };
  note_varying(body.parameters);
  std::vector<Instruction> kept;
  for (Instruction& instruction : body.blocks.front().instructions) {
    const bool stays = !only_computes(instruction.op) ||
                       std::ranges::any_of(instruction.operands, [&](Value operand) {
                         return varying.contains(operand.id);
                       });
    if (stays) {
      note_varying(instruction.results);
    }
    (stays ? kept : before).push_back(std::move(instruction));
  }
  body.blocks.front().instructions = std::move(kept);
}

void hoist_within(Region& region) {
  for (Block& block : region.blocks) {
    std::vector<Instruction> instructions;
    for (Instruction& instruction : block.instructions) {
      std::ranges::for_each(instruction.regions, hoist_within);
      if (instruction.op == Op::loop) {
        hoist_from(instruction.regions[0], instructions);
      }
      instructions.push_back(std::move(instruction));
    }
    block.instructions = std::move(instructions);
  }
}

} // namespace

void hoist_invariants(Function& function) {
  hoist_within(function.body);
  compact(function);
}

} // namespace sennit::kernel
