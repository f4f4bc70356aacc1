#include "vectorize/uniformity.hpp"

#include "kernel/control_flow.hpp"
#include "kernel/operations.hpp"

#include <algorithm>

namespace sennit::vectorize {

using namespace kernel;

Uniformity::Uniformity(const Function& function, const std::vector<bool>& varying_parameters,
                       bool varying_mask, int lanes)
    : varying_(function.types.size()), lanes_(lanes) {
  for (uint32_t id = 0; id < function.types.size(); ++id) {
    mark({id}, function.types[id].space == AddressSpace::invocation);
  }
  for (size_t i = 0; i < varying_parameters.size(); ++i) {
    mark(function.body.parameters[i], varying_parameters[i]);
  }
  visit_region(function.body, varying_mask);
}

bool Uniformity::any_varies(const std::vector<Value>& values) const {
  return std::ranges::any_of(values, [&](Value value) { return varies(value); });
}

bool Uniformity::mark(Value value, bool varying) {
  const bool news = varying && lanes_ > 1 && !varies(value);
  if (news) {
    varying_[value.id] = true;
  }
  return news;
}

void Uniformity::visit_region(const Region& region, bool varying_mask) {
  const ControlFlow flow(region);
  // By block: the last block whose varying branch has a say in which lanes get there, if any. This
  // follows the way in which `Masks` builds their masks.
  std::vector<std::optional<BlockId>> divergence(region.blocks.size());
  for (BlockId block = 0; block < region.blocks.size(); ++block) {
    std::optional<BlockId> by_edges;
    for (const BlockId source : flow.predecessors(block)) {
      const bool parts = any_varies(region.blocks[source].terminator().operands);
      by_edges = std::max(by_edges, parts ? source : divergence[source]);
    }
    const BlockId dominator = flow.immediate_dominator(block);
    divergence[block] = flow.post_dominates(block, dominator) ? divergence[dominator] : by_edges;
    for (const Instruction& instruction : region.blocks[block].instructions) {
      visit(instruction, varying_mask || divergence[block].has_value(), by_edges >= dominator);
    }
  }
}

void Uniformity::visit(const Instruction& instruction, bool varying_mask, bool divergent_join) {
  const bool loops = instruction.op == Op::loop;
  if (instruction.op == Op::repeat ||
      (loops && any_varies({instruction.operands.begin(), instruction.operands.begin() + 3}))) {
    for (const auto& values : {instruction.results, instruction.regions[0].parameters}) {
      for (const Value value : values) {
        mark(value, true);
      }
    }
    visit_region(instruction.regions[0], true);
  } else if (loops) {
    visit_loop(instruction, varying_mask);
  } else if (instruction.op == Op::if_else) {
    visit_if_else(instruction, varying_mask);
  } else if (!instruction.results.empty()) {
    const bool reads = describe(instruction.op).op_class == OpClass::read;
    const bool by_control = instruction.op == Op::phi ? divergent_join : reads && varying_mask;
    mark(instruction.results[0], by_control ||
                                     describe(instruction.op).op_class == OpClass::update ||
                                     any_varies(instruction.operands));
  }
}

void Uniformity::visit_loop(const Instruction& loop, bool varying_mask) {
  const Region& body = loop.regions[0];
  for (bool changed = true; changed;) {
    visit_region(body, varying_mask);
    changed = false;
    for (size_t i = 0; i < loop.results.size(); ++i) {
      const bool varying = varies(loop.operands[loop_bounds + i]) || varies(body.yielded()[i]);
      changed = mark(body.parameters[1 + i], varying) || changed;
      mark(loop.results[i], varying);
    }
  }
}

void Uniformity::visit_if_else(const Instruction& if_else, bool varying_mask) {
  const bool divergent = varies(if_else.operands[0]);
  for (const Region& region : if_else.regions) {
    visit_region(region, varying_mask || divergent);
    for (size_t i = 0; i < if_else.results.size(); ++i) {
      mark(if_else.results[i], divergent || varies(region.yielded()[i]));
    }
  }
}

} // namespace sennit::vectorize
