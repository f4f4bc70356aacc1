// A SPIR-V function's blocks, in an order in which one pass can translate them.
#pragma once

#include "spirv/module.hpp"

#include <unordered_set>

namespace sennit::import::shader {

struct BasicBlock {
  spirv::Id label = 0;
  /// After the label, and up to the terminator.
  std::span<const spirv::Instruction> instructions;
  /// For a loop's header: the label of its merge block.
  spirv::Id loop_merge = 0;
};

struct Routine {
  spirv::Id id = 0;
  spirv::Id result_type = 0;
  std::vector<spirv::Id> parameters;
  /// Only the edges back to a loop's header lead backwards, and a loop is all the blocks from its
  /// header to just before its merge block.
  std::vector<BasicBlock> blocks;
  /// By label.
  std::unordered_map<spirv::Id, size_t> positions;
  /// Variables, phis, and the results that other blocks than their own may use.
  std::unordered_set<spirv::Id> lasting;
};

Routine read_routine(const spirv::Module& module, spirv::Id function);

struct SwitchCase {
  std::int64_t number = 0;
  spirv::Id label = 0;
};

std::vector<SwitchCase> read_cases(const spirv::Module& module, const spirv::Instruction& branch);

} // namespace sennit::import::shader
