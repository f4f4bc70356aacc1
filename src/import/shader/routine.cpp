// The order is the reverse of a depth-first search's, where the search leaves each header for its
// merge block and its continue target first, so that those come after the construct's body.
#include "import/shader/routine.hpp"

#include "base/error.hpp"

#include <algorithm>

namespace sennit::import::shader {
namespace {

using spirv::Id;
using spirv::Instruction;
using spv::Op;

/// Debugging information may stand between blocks.
bool may_follow_terminator(Op op) {
  return op == Op::OpLine || op == Op::OpNoLine || op == Op::OpExtInst ||
         op == Op::OpExtInstWithForwardRefsKHR;
}

/// In the order in which their blocks should come.
std::vector<Id> successors(const spirv::Module& module, const BasicBlock& block) {
  const Instruction& last = block.instructions.back();
  std::vector<Id> labels;
  if (last.op == Op::OpBranch) {
    labels = {last.operand(0)};
  } else if (last.op == Op::OpBranchConditional) {
    labels = {last.operand(1), last.operand(2)};
  } else if (last.op == Op::OpSwitch) {
    for (const SwitchCase& each : read_cases(module, last)) {
      labels.push_back(each.label);
    }
    labels.push_back(last.operand(1));
  }
  for (const Instruction& instruction : block.instructions) {
    if (instruction.op == Op::OpLoopMerge) {
      labels.push_back(instruction.operand(1));
    }
    if (instruction.op == Op::OpLoopMerge || instruction.op == Op::OpSelectionMerge) {
      labels.push_back(instruction.operand(0));
    }
  }
  return labels;
}

std::vector<BasicBlock> sort_blocks(const spirv::Module& module,
                                    std::unordered_map<Id, BasicBlock> unvisited, Id entry) {
  std::vector<BasicBlock> order;
  std::vector<std::pair<BasicBlock, std::vector<Id>>> stack;
  const auto visit = [&](Id label) {
    if (const auto node = unvisited.extract(label)) {
      stack.emplace_back(node.mapped(), successors(module, node.mapped()));
    }
  };
  visit(entry);
  while (!stack.empty()) {
    auto& [block, labels] = stack.back();
    if (labels.empty()) {
      order.push_back(block);
      stack.pop_back();
    } else {
      const Id label = labels.back();
      labels.pop_back();
      visit(label);
    }
  }
  std::ranges::reverse(order);
  return order;
}

/// A literal may pass for an id here, which does no harm.
std::unordered_set<Id> find_lasting(const std::vector<BasicBlock>& blocks) {
  std::unordered_map<Id, Id> homes;
  std::unordered_set<Id> lasting;
  for (const BasicBlock& block : blocks) {
    for (const Instruction& instruction : block.instructions) {
      for (const Id operand : instruction.operands) {
        const auto home = homes.find(operand);
        if (home != homes.end() && home->second != block.label && instruction.op != Op::OpPhi) {
          lasting.insert(operand);
        }
      }
      if (instruction.result != 0) {
        homes[instruction.result] = block.label;
      }
      if (instruction.op == Op::OpPhi || instruction.op == Op::OpVariable) {
        lasting.insert(instruction.result);
      }
    }
  }
  // A phi's operand is read at the end of the block that it comes from.
  for (const BasicBlock& block : blocks) {
    for (const Instruction& phi : block.instructions) {
      for (size_t i = 0; phi.op == Op::OpPhi && i < phi.operands.size(); i += 2) {
        const auto home = homes.find(phi.operand(i));
        if (home != homes.end() && home->second != phi.operand(i + 1)) {
          lasting.insert(phi.operand(i));
        }
      }
    }
  }
  return lasting;
}

} // namespace

std::vector<SwitchCase> read_cases(const spirv::Module& module, const Instruction& branch) {
  const Id type = module.definition(branch.operand(0)).type;
  const size_t words = module.definition(type).operand(0) > 32 ? 2 : 1;
  std::vector<SwitchCase> cases;
  for (size_t i = 2; i < branch.operands.size(); i += words + 1) {
    const uint64_t high = words == 2 ? branch.operand(i + 1) : 0;
    cases.push_back(
        {static_cast<int64_t>(high << 32 | branch.operand(i)), branch.operand(i + words)});
  }
  return cases;
}

Routine read_routine(const spirv::Module& module, Id function) {
  const Instruction* next = &module.definition(function);
  Routine routine{.id = function, .result_type = next->type};
  std::unordered_map<Id, BasicBlock> blocks;
  Id entry = 0;
  BasicBlock* block = nullptr;
  for (; next->op != Op::OpFunctionEnd; ++next) {
    if (next->op == Op::OpFunctionParameter) {
      routine.parameters.push_back(next->result);
    } else if (next->op == Op::OpLabel) {
      entry = entry == 0 ? next->result : entry;
      block = &(blocks[next->result] = {next->result, {next + 1, 0}});
    } else if (block != nullptr && !may_follow_terminator(next->op)) {
      block->instructions = {block->instructions.data(), next + 1};
      block->loop_merge = next->op == Op::OpLoopMerge ? next->operand(0) : block->loop_merge;
    }
  }
  require(entry != 0, "the function ", module.name(function, text('%', function)), " has no body");
  routine.blocks = sort_blocks(module, std::move(blocks), entry);
  for (size_t position = 0; position < routine.blocks.size(); ++position) {
    routine.positions[routine.blocks[position].label] = position;
  }
  routine.lasting = find_lasting(routine.blocks);
  return routine;
}

} // namespace sennit::import::shader
