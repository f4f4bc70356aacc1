// A shader's scalar function in the form that the CPU's loops call, and what it is like.
#pragma once

#include "graph/graph.hpp"

#include <functional>

namespace sennit::cpu {

struct Allocation {
  kernel::Type type;
  int64_t count = 0;
};

struct ShaderCode {
  /// After the shader's own parameters it takes a buffer for each of `allocations`, and then the
  /// invocation's place in the whole grid along the lane axis, as i32. Given that as one number,
  /// neighbouring lanes access neighbouring elements even across workgroups.
  kernel::Function function;
  std::vector<Allocation> allocations;
  /// Whether it has barriers, shared memory or subgroup operations.
  bool cooperates = false;
  std::optional<int> subgroup_size;
  /// Whether one of its loops loads or stores.
  bool loops_over_memory = false;
  /// How many loads and stores it has.
  int64_t accesses = 0;
  /// A guess at the instructions that one invocation runs.
  int64_t work = 0;
};

ShaderCode prepare_shader(const graph::Shader& shader, size_t lane_axis);

/// Visits each instruction, and after it those in its regions.
void visit_instructions(std::span<const kernel::Instruction> instructions,
                        const std::function<void(const kernel::Instruction&)>& visit);
bool accesses_memory(std::span<const kernel::Instruction> instructions);

} // namespace sennit::cpu
