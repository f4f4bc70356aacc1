#include "backend/cpu/long_tasks.hpp"

#include "backend/cpu/generate/shader_code.hpp"

#include <algorithm>

namespace sennit::cpu {
namespace {

/// In operations on single elements: a second or so without vectors, and far above the tasks of a
/// real network.
constexpr double most_unpolled_work = 0x1p31;

double elements_of(const graph::Node& node) {
  return static_cast<double>(element_count(node.type.shape));
}

/// How many inputs each output of a pool or a resize visits.
double taps_of(const graph::Graph& graph, const graph::Node& node) {
  double taps = 1;
  for (size_t axis = 0; axis < 2; ++axis) {
    if (const auto* pool = node.as<graph::Pool>()) {
      taps *= static_cast<double>(pool->window[axis].taps);
    } else if (node.is<graph::Resize>() && node.operands.size() > 3) {
      taps *= static_cast<double>(graph[node.operands[1 + axis]].type.shape[1]);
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

bool may_have_long_tasks(const graph::Graph& graph, const graph::Node& node, const Kernel& kernel) {
  if (const auto* shader = node.as<graph::Shader>()) {
    // The counts may come from data.
    return has_counted_loop(*shader->function);
  }
  double work = std::max(kernel.flops, elements_of(node) * taps_of(graph, node));
  for (const graph::NodeId operand : node.operands) {
    work = std::max(work, elements_of(graph[operand]));
  }
  return work > most_unpolled_work * static_cast<double>(kernel.tasks);
}

} // namespace

Polling choose_polling(const graph::Graph& graph, const graph::Node& node, const Kernel& kernel) {
  return may_have_long_tasks(graph, node, kernel) ? Polling::all_loops : Polling::unbounded_loops;
}

} // namespace sennit::cpu
