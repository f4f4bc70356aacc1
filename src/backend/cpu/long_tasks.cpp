#include "backend/cpu/long_tasks.hpp"

#include "backend/cpu/generate/shader_code.hpp"

#include <algorithm>

namespace sennit::cpu {
namespace {

/// In operations on single elements: a second or so without vectors, and far above the tasks of a
/// real network.
constexpr double most_unpolled_work = 0x1p31;

double elements_of(const memory::Storage& storage) {
  return static_cast<double>(element_count(storage.shape()));
}

/// How many inputs each output of a pool or a resize visits.
double taps_of(const Signature& signature) {
  const graph::Node& node = signature.node;
  double taps = 1;
  for (size_t axis = 0; axis < 2; ++axis) {
    if (const auto* pool = node.as<graph::Pool>()) {
      taps *= static_cast<double>(pool->window[axis].taps);
    } else if (node.is<graph::Resize>() && node.operands.size() > graph::Resize::row_weights) {
      taps *= static_cast<double>(
          signature.step.operands[graph::Resize::row_indices + axis].storage.shape()[1]);
    }
  }
  return taps;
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
  double work = std::max(kernel.flops, elements_of(signature.step.result) * taps_of(signature));
  for (const memory::Operand& operand : signature.step.operands) {
    work = std::max(work, elements_of(operand.storage));
  }
  return work > most_unpolled_work * static_cast<double>(kernel.tasks);
}

} // namespace

Polling choose_polling(const Signature& signature, const Kernel& kernel) {
  return may_have_long_tasks(signature, kernel) ? Polling::all_loops : Polling::unbounded_loops;
}

} // namespace sennit::cpu
