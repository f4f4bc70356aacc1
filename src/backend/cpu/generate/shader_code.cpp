#include "backend/cpu/generate/shader_code.hpp"

#include "kernel/compact.hpp"
#include "kernel/operations.hpp"
#include "kernel/subgroups.hpp"

#include <algorithm>
#include <map>

namespace sennit::cpu {
namespace {

using kernel::Function;
using kernel::Instruction;
using kernel::Op;
using kernel::Region;
using kernel::Value;

constexpr int64_t guessed_rounds = 16;
constexpr int64_t most_work = int64_t{1} << 24;

Value add_parameter(Function& function, kernel::Type type) {
  function.types.push_back(type);
  return function.body.parameters.emplace_back(static_cast<uint32_t>(function.types.size() - 1));
}

std::vector<Allocation> make_allocations_parameters(Function& function) {
  std::vector<Allocation> allocations;
  std::vector<Instruction>& entry = function.body.blocks[0].instructions;
  const auto allocates = [](const Instruction& each) { return each.op == Op::allocate; };
  for (const Instruction& instruction : entry) {
    if (allocates(instruction)) {
      allocations.push_back({function.type_of(instruction.results[0]), instruction.immediates[0]});
      function.body.parameters.push_back(instruction.results[0]);
    }
  }
  std::erase_if(entry, allocates);
  return allocations;
}

/// One thread runs a whole workgroup, and sees its own accesses in order.
void remove_workgroup_fences(Region& region) {
  for (kernel::Block& block : region.blocks) {
    std::erase_if(block.instructions,
                  [](const Instruction& each) { return each.op == Op::workgroup_fence; });
    for (Instruction& instruction : block.instructions) {
      std::ranges::for_each(instruction.regions, remove_workgroup_fences);
    }
  }
}

/// Finds where a function computes `group * size + local`, and puts a parameter there.
class GlobalIdFinder {
public:
  GlobalIdFinder(Function& function, size_t axis, int64_t size)
      : function_(function), size_(size), global_(add_parameter(function, {ElementType::i32})) {
    terms_[function.body.parameters[axis].id] = Term::group;
    terms_[function.body.parameters[3 + axis].id] = Term::local;
  }

  void visit(Region& region) {
    for (kernel::Block& block : region.blocks) {
      for (Instruction& instruction : block.instructions) {
        for (Region& inner : instruction.regions) {
          visit(inner);
        }
        if (instruction.results.size() == 1) {
          visit(instruction);
        }
      }
    }
  }

private:
  enum class Term : std::uint8_t { other, group, size, local, first_of_group };

  void visit(Instruction& instruction) {
    const Value result = instruction.results[0];
    const ElementType element = function_.type_of(result).element;
    if (!is_integer(element) || size_of(element) < sizeof(int32_t)) {
      return;
    }
    const auto combines = [&](Op op, Term a, Term b) {
      const std::vector<Value>& operands = instruction.operands;
      return instruction.op == op &&
             std::minmax(terms_[operands[0].id], terms_[operands[1].id]) == std::minmax(a, b);
    };
    if (instruction.op == Op::constant && instruction.immediates[0] == size_) {
      terms_[result.id] = Term::size;
    } else if (instruction.op == Op::convert || instruction.op == Op::bit_cast) {
      terms_[result.id] = terms_[instruction.operands[0].id];
    } else if (combines(Op::multiply, Term::group, Term::size)) {
      terms_[result.id] = Term::first_of_group;
    } else if (combines(Op::add, Term::first_of_group, Term::local)) {
      instruction = {Op::convert, {result}, {global_}};
    }
  }

  Function& function_;
  int64_t size_;
  Value global_;
  std::map<uint32_t, Term> terms_;
};

bool is_loop(const Instruction& instruction) {
  return instruction.op == Op::loop || instruction.op == Op::repeat;
}

int64_t guess_work(const Region& region) {
  int64_t work = 0;
  for (const kernel::Block& block : region.blocks) {
    for (const Instruction& instruction : block.body()) {
      work += instruction.op == Op::constant ? 0 : 1;
      for (const Region& inner : instruction.regions) {
        work += guess_work(inner) * (is_loop(instruction) ? guessed_rounds : 1);
      }
    }
  }
  return std::min(work, most_work);
}

} // namespace

void visit_instructions(std::span<const Instruction> instructions,
                        const std::function<void(const Instruction&)>& visit) {
  for (const Instruction& instruction : instructions) {
    visit(instruction);
    for (const Region& region : instruction.regions) {
      for (const kernel::Block& block : region.blocks) {
        visit_instructions(block.instructions, visit);
      }
    }
  }
}

bool accesses_memory(std::span<const Instruction> instructions) {
  bool accesses = false;
  visit_instructions(instructions, [&](const Instruction& instruction) {
    accesses = accesses || kernel::is_access(instruction.op);
  });
  return accesses;
}

ShaderCode prepare_shader(const graph::Shader& shader, size_t lane_axis) {
  ShaderCode code{*shader.function};
  Function& function = code.function;
  code.allocations = make_allocations_parameters(function);
  remove_workgroup_fences(function.body);
  GlobalIdFinder(function, lane_axis, shader.group_size.at(lane_axis)).visit(function.body);
  kernel::compact(function);

  code.work = 1 + guess_work(function.body);
  code.subgroup_size = kernel::subgroup_size_of(function.body);
  code.cooperates =
      code.subgroup_size || std::ranges::any_of(code.allocations, [](const Allocation& allocation) {
        return allocation.type.space == kernel::AddressSpace::workgroup;
      });
  for (const kernel::Block& block : function.body.blocks) {
    visit_instructions(block.instructions, [&](const Instruction& instruction) {
      code.cooperates = code.cooperates || instruction.op == Op::barrier;
      code.accesses += kernel::is_access(instruction.op) ? 1 : 0;
      code.loops_over_memory =
          code.loops_over_memory || (is_loop(instruction) && accesses_memory({&instruction, 1}));
    });
  }
  return code;
}

} // namespace sennit::cpu
