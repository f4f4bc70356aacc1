#include "backend/cpu/select/signature.hpp"

#include <algorithm>

namespace sennit::cpu {

Signature::Signature(graph::Node original, memory::Step scheduled,
                     const std::vector<memory::Root>& all_roots)
    : node(std::move(original)), step(std::move(scheduled)) {
  node.name.clear();
  node.fused.clear();
  for (graph::NodeIds* operands :
       {&node.operands, &node.prologue.operands, &node.epilogue.operands}) {
    std::ranges::fill(*operands, 0);
  }
  step.node = 0;
  step.runs = 1;
  if (step.copy_reason) {
    step.copy_reason = "";
    node = {};
  }
  const auto renumber = [&](memory::Storage& storage) {
    for (memory::Piece& piece : storage.pieces) {
      const size_t number = std::ranges::find(bindings, piece.root) - bindings.begin();
      if (number == bindings.size()) {
        const memory::Root& root = all_roots[piece.root];
        bindings.push_back(piece.root);
        roots.push_back({.space = root.space, .element = root.element, .size = root.size});
      }
      piece.root = number;
    }
  };
  for (memory::Operand& operand : step.operands) {
    renumber(operand.storage);
  }
  renumber(step.result);
  std::ranges::for_each(step.further_results, renumber);
}

bool Signature::has_open_sizes() const {
  return node.has_open_sizes() || holds_open_size(step) ||
         std::ranges::any_of(roots, &Size::is_open, &memory::Root::size);
}

Digest Signature::digest() const {
  Hasher hasher;
  hasher(node, step);
  for (const memory::Root& root : roots) {
    hasher(root.space, root.element, root.size);
  }
  return hasher.digest();
}

} // namespace sennit::cpu
