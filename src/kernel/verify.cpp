#include "kernel/verify.hpp"

#include "base/error.hpp"
#include "kernel/control_flow.hpp"
#include "kernel/operations.hpp"
#include "kernel/typing.hpp"

#include <algorithm>

namespace sennit::kernel {
namespace {

class Verifier {
public:
  explicit Verifier(const Function& function)
      : function_(function), definitions_(function.types.size()) {}

  void check_region(const Region& region) {
    check_terminators(region);
    const ControlFlow flow(region);
    const size_t number = regions_.size();
    regions_.push_back({&flow, 0});
    define(region.parameters, number);
    for (BlockId block = 0; block < region.blocks.size(); ++block) {
      expect(block == 0 || !flow.predecessors(block).empty(), "no edge leads to b", block);
      regions_[number].block = block;
      check_block(region.blocks[block], number);
    }
    regions_[number].flow = nullptr;
  }

private:
  /// How far the walk has come in a region.
  struct Progress {
    /// Null once the region has ended.
    const ControlFlow* flow;
    BlockId block;
  };

  struct Definition {
    bool seen = false;
    size_t region = 0;
    BlockId block = 0;
  };

  template <typename... Parts>
  void expect(bool condition, const Parts&... parts) const {
    ensure(condition, "in ", function_.name, ": ", parts...);
  }

  void check_terminators(const Region& region) const {
    const size_t count = region.blocks.size();
    expect(count > 0, "a region has no blocks");
    const auto is_terminator = [](const Instruction& instruction) {
      return describe(instruction.op).op_class == OpClass::terminator;
    };
    for (size_t block = 0; block < count; ++block) {
      const std::vector<Instruction>& instructions = region.blocks[block].instructions;
      expect(instructions.end() - std::ranges::find_if(instructions, is_terminator) == 1, 'b',
             block, " must end in its only terminator");
      expect((instructions.back().op == Op::yield) == (block + 1 == count),
             "exactly the last block must yield, but see b", block);
      const std::vector<BlockId>& targets = instructions.back().blocks;
      for (const BlockId target : targets) {
        expect(target > block && target < count, "the edge from b", block, " to b", target,
               " must lead forwards within its region");
      }
      expect(instructions.back().op != Op::branch || targets.size() != 2 ||
                 targets[0] != targets[1],
             "both edges of b", block, " lead to the same block");
    }
  }

  void check_block(const Block& block, size_t region) {
    bool at_start = true;
    for (const Instruction& instruction : block.instructions) {
      if (instruction.op == Op::phi) {
        expect(at_start, "a phi must come first in b", regions_[region].block);
        check_phi(instruction, region);
      } else {
        at_start = false;
        for (const Value operand : instruction.operands) {
          check_use(operand);
        }
      }
      expect(instruction.op != Op::allocate || &block == function_.body.blocks.data(),
             "only the function's first block may allocate");
      for (const Region& inner : instruction.regions) {
        check_region(inner);
      }
      define(instruction.results, region);
      check_types(function_, instruction);
    }
  }

  void check_phi(const Instruction& phi, size_t region) {
    Progress& progress = regions_[region];
    const BlockId block = progress.block;
    std::vector<BlockId> sources = phi.blocks;
    std::ranges::sort(sources);
    expect(sources == progress.flow->predecessors(block) && sources.size() == phi.operands.size(),
           "a phi in b", block, " needs one operand for each predecessor");
    for (size_t i = 0; i < phi.operands.size(); ++i) {
      progress.block = phi.blocks[i];
      check_use(phi.operands[i]);
    }
    progress.block = block;
  }

  void check_use(Value value) const {
    expect(value.id < definitions_.size() && definitions_[value.id].seen, '%', value.id,
           " is used before it is defined");
    const Definition& definition = definitions_[value.id];
    const Progress& progress = regions_[definition.region];
    expect(progress.flow != nullptr, '%', value.id, " is used outside of its region");
    expect(progress.flow->dominates(definition.block, progress.block), "the definition of %",
           value.id, " does not dominate its use in b", progress.block);
  }

  void define(const std::vector<Value>& values, size_t region) {
    for (const Value value : values) {
      expect(value.id < definitions_.size(), '%', value.id, " has no type");
      expect(!definitions_[value.id].seen, '%', value.id, " is defined twice");
      const Type type = function_.type_of(value);
      expect(type.lanes == 1 || (type.lanes > 1 && !type.is_buffer()), '%', value.id,
             " cannot have ", type.lanes, " lanes");
      definitions_[value.id] = {true, region, regions_[region].block};
    }
  }

  const Function& function_;
  /// By value.
  std::vector<Definition> definitions_;
  /// In the order in which they were entered.
  std::vector<Progress> regions_;
};

} // namespace

void verify(const Function& function) {
  Verifier(function).check_region(function.body);
}

} // namespace sennit::kernel
