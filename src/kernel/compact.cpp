#include "kernel/compact.hpp"

#include "base/error.hpp"
#include "kernel/operations.hpp"

#include <algorithm>
#include <unordered_set>

namespace sennit::kernel {
namespace {

/// Finds the values that feed an effect or a result. What a loop carries only for its own sake does
/// not, so the search goes from uses to definitions.
class Liveness {
public:
  explicit Liveness(const Function& function)
      : sources_(function.types.size()), used_(function.types.size()) {
    note_sources(function.body);
    open(function.body);
    std::ranges::for_each(function.results(), [&](Value value) { use(value); });
    while (!pending_.empty()) {
      const Source source = sources_[pending_.back().id];
      pending_.pop_back();
      if (source.instruction != nullptr) {
        keep(*source.instruction);
        keep_slot(*source.instruction, source.slot);
      }
    }
  }

  void remove_unused(Region& region) const {
    for (Block& block : region.blocks) {
      std::erase_if(block.instructions, [&](const Instruction& each) { return !is_needed(each); });
      for (Instruction& instruction : block.instructions) {
        for (Region& inner : instruction.regions) {
          remove_unused(inner);
        }
        remove_slots(instruction);
      }
    }
  }

private:
  /// A slot is a result of a structured instruction, with the initial value, the parameter and the
  /// yielded values that go with it. All of those lists end with the slots, so they count
  /// backwards.
  struct Source {
    const Instruction* instruction = nullptr;
    size_t slot = 0;
  };

  static bool carries(const Instruction& instruction) { return instruction.regions.size() == 1; }

  static bool must_stay(const Instruction& instruction) {
    return describe(instruction.op).op_class == OpClass::terminator || has_effect(instruction);
  }

  bool is_needed(const Instruction& instruction) const {
    return std::ranges::any_of(instruction.results, [&](Value value) { return used_[value.id]; }) ||
           must_stay(instruction);
  }

  void note_sources(const Region& region) {
    for (const Block& block : region.blocks) {
      for (const Instruction& instruction : block.instructions) {
        for (size_t slot = 0; slot < instruction.results.size(); ++slot) {
          sources_[instruction.results.rbegin()[slot].id] = {&instruction, slot};
          if (carries(instruction)) {
            sources_[instruction.regions[0].parameters.rbegin()[slot].id] = {&instruction, slot};
          }
        }
        for (const Region& inner : instruction.regions) {
          note_sources(inner);
        }
      }
    }
  }

  void use(Value value) {
    if (!used_[value.id]) {
      used_[value.id] = true;
      pending_.push_back(value);
    }
  }

  void open(const Region& region) {
    for (const Block& block : region.blocks) {
      for (const Instruction& instruction : block.instructions) {
        if (instruction.op != Op::yield && must_stay(instruction)) {
          keep(instruction);
        }
      }
    }
  }

  /// All of it but its slots.
  void keep(const Instruction& instruction) {
    if (!instruction.regions.empty() && !opened_.insert(&instruction).second) {
      return;
    }
    const size_t slots = carries(instruction) ? instruction.results.size() : 0;
    for (size_t i = 0; i + slots < instruction.operands.size(); ++i) {
      use(instruction.operands[i]);
    }
    for (const Region& region : instruction.regions) {
      open(region);
    }
    if (instruction.op == Op::repeat) {
      use(instruction.regions[0].yielded()[0]);
    }
  }

  void keep_slot(const Instruction& instruction, size_t slot) {
    for (const Region& region : instruction.regions) {
      use(region.yielded().rbegin()[slot]);
    }
    if (carries(instruction)) {
      use(instruction.operands.rbegin()[slot]);
      use(instruction.results.rbegin()[slot]);
    }
  }

  void remove_slots(Instruction& instruction) const {
    for (size_t slot = instruction.regions.empty() ? 0 : instruction.results.size(); slot-- > 0;) {
      if (used_[instruction.results.rbegin()[slot].id]) {
        continue;
      }
      const auto remove = [&](std::vector<Value>& values) {
        values.erase(values.end() - 1 - slot);
      };
      remove(instruction.results);
      for (Region& region : instruction.regions) {
        remove(region.blocks.back().instructions.back().operands);
      }
      if (carries(instruction)) {
        remove(instruction.operands);
        remove(instruction.regions[0].parameters);
      }
    }
  }

  /// By value, as is the next.
  std::vector<Source> sources_;
  std::vector<bool> used_;
  std::vector<Value> pending_;
  std::unordered_set<const Instruction*> opened_;
};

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
  Liveness(function).remove_unused(function.body);
  Renumbering(function).visit(function.body);
}

} // namespace sennit::kernel
