#include "backend/cpu/long_tasks.hpp"

#include "backend/common/kind.hpp"
#include "backend/cpu/generate/shader_code.hpp"

#include <algorithm>

namespace sennit::cpu {
namespace {

/// In operations on single elements: a second or so without vectors, and far above the tasks of a
/// real network.
constexpr int64_t most_unpolled_work = int64_t{1} << 31;

/// The operations for each output of a pool or a resize, and for each sum of a product.
backend::Sums work_of(const Signature& signature) {
  const graph::Node& node = signature.node;
  if (const backend::Sums sums = backend::sums_of(node, signature.step); sums.count != 0) {
    return {2 * sums.count, sums.terms};
  }
  Size taps = 1;
  for (size_t axis = 0; axis < 2; ++axis) {
    if (const auto* pool = node.as<graph::Pool>()) {
      taps *= pool->window[axis].taps;
    } else if (node.is<graph::Resize>() && node.operands.size() > graph::Resize::row_weights) {
      taps = min(
          taps * min(signature.step.operands[graph::Resize::row_indices + axis].storage.shape()[1],
                     most_unpolled_work),
          most_unpolled_work);
    }
  }
  return {volume(signature.step.result.shape()), taps};
}

bool has_counted_loop(const kernel::Function& function) {
  bool is_found = false;
  for (const kernel::Block& block : function.body.blocks) {
    visit_instructions(block.instructions, [&](const kernel::Instruction& instruction) {
      is_found = is_found || instruction.op == kernel::Op::loop;
    });
  }
  return is_found;
}

bool may_have_long_tasks(const Signature& signature, const Kernel& kernel) {
  if (const auto* shader = signature.node.as<graph::Shader>()) {
    // The counts may come from data.
    return has_counted_loop(*shader->function);
  }
  const auto is_long = [&](backend::Sums work) {
    return divide_up(work.count, kernel.tasks) > most_unpolled_work / work.terms;
  };
  return is_long(work_of(signature)) ||
         std::ranges::any_of(signature.step.operands, [&](const memory::Operand& operand) {
           return is_long({volume(operand.storage.shape()), 1});
         });
}

} // namespace

Polling choose_polling(const Signature& signature, const Kernel& kernel) {
  return may_have_long_tasks(signature, kernel) ? Polling::all_loops : Polling::unbounded_loops;
}

} // namespace sennit::cpu
