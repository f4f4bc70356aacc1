#include "memory/half_storage.hpp"

#include "graph/integer_uses.hpp"

namespace sennit::memory {

void store_in_f16(const graph::Graph& graph, plan::Schedule& schedule) {
  std::vector<bool> is_wanted(schedule.roots.size());
  std::vector<bool> is_barred(schedule.roots.size());
  const std::vector<bool> is_exact = graph::find_integer_uses(graph);
  const auto mark = [](std::vector<bool>& marks, const plan::Storage& storage) {
    for (const plan::Piece& piece : storage.pieces) {
      marks[piece.root] = true;
    }
  };
  for (const plan::Step& step : schedule.steps) {
    const graph::Node& node = graph[step.node];
    if (step.copy_reason) {
      continue;
    }
    const bool is_product = node.is<graph::Convolution, graph::MatrixProduct>();
    if (is_product && is_exact[step.node]) {
      mark(is_barred, step.result);
    } else if (is_product) {
      mark(is_wanted, step.operands[0].storage);
      mark(is_wanted, step.operands[1].storage);
      mark(is_wanted, step.result);
    } else if (node.is<graph::Softmax>()) {
      mark(is_barred, step.operands[0].storage);
    } else if (node.is<graph::Shader>()) {
      for (const plan::Operand& operand : step.operands) {
        mark(is_barred, operand.storage);
      }
      for (const plan::Storage& result : step.results()) {
        mark(is_barred, result);
      }
    }
  }
  for (size_t id = 0; id < schedule.roots.size(); ++id) {
    plan::Root& root = schedule.roots[id];
    if (root.space == plan::Space::arena && root.element == ElementType::f32 && is_wanted[id] &&
        !is_barred[id]) {
      root.element = ElementType::f16;
    }
  }
}

} // namespace sennit::memory
