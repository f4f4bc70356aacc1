// Counts what blending has left in emitted code.
#pragma once

#include "vectorize/terms.hpp"

namespace sennit::vectorize {

inline Cost blend_cost(const kernel::Function& function, const kernel::Region& region) {
  using kernel::Op;
  Cost cost;
  for (const kernel::Instruction& instruction : region.blocks.at(0).body()) {
    const bool combines = instruction.op == Op::bit_and || instruction.op == Op::bit_or;
    cost.selects += instruction.op == Op::select;
    cost.mask_operations +=
        combines && function.type_of(instruction.results[0]).element == ElementType::boolean;
    for (const kernel::Region& inner : instruction.regions) {
      const Cost more = blend_cost(function, inner);
      cost = {cost.selects + more.selects, cost.mask_operations + more.mask_operations};
    }
  }
  return cost;
}

} // namespace sennit::vectorize
