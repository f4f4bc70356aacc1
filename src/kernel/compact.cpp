#include "kernel/compact.hpp"

#include "base/error.hpp"
#include "kernel/operations.hpp"

#include <algorithm>

namespace sennit::kernel {
namespace {

bool is_needed(const Instruction& instruction, const std::vector<bool>& used) {
  return describe(instruction.op).op_class == OpClass::terminator ||
         std::ranges::any_of(instruction.results, [&](Value value) { return used[value.id]; }) ||
         has_effect(instruction);
}

/// Every use follows its definition, so one walk backwards finds them all.
void remove_unused(Region& region, std::vector<bool>& used) {
  for (size_t block = region.blocks.size(); block-- > 0;) {
    std::vector<Instruction>& instructions = region.blocks[block].instructions;
    for (size_t position = instructions.size(); position-- > 0;) {
      Instruction& instruction = instructions[position];
      if (!is_needed(instruction, used)) {
        continue;
      }
      for (Region& inner : instruction.regions) {
        remove_unused(inner, used);
      }
      for (const Value operand : instruction.operands) {
        used[operand.id] = true;
      }
    }
    std::erase_if(instructions, [&](const Instruction& each) { return !is_needed(each, used); });
  }
}

class Renumbering {
public:
  explicit Renumbering(Function& function)
      : function_(function), old_types_(std::move(function.types)), renamed_(old_types_.size()) {
    function.types.clear();
  }

  void visit(Region& region) {
    define(region.parameters);
    for (Block& block : region.blocks) {
      for (Instruction& instruction : block.instructions) {
        for (Value& operand : instruction.operands) {
          operand = renamed_[operand.id];
          ensure(static_cast<bool>(operand), function_.name, " uses a value out of its scope");
        }
        define(instruction.results);
        for (Region& inner : instruction.regions) {
          visit(inner);
        }
      }
    }
  }

private:
  void define(std::vector<Value>& values) {
    for (Value& value : values) {
      renamed_[value.id] = {static_cast<uint32_t>(function_.types.size())};
      function_.types.push_back(old_types_[value.id]);
      value = renamed_[value.id];
    }
  }

  Function& function_;
  std::vector<Type> old_types_;
  std::vector<Value> renamed_;
};

} // namespace

void compact(Function& function) {
  std::vector<bool> used(function.types.size());
  remove_unused(function.body, used);
  Renumbering(function).visit(function.body);
}

} // namespace sennit::kernel
