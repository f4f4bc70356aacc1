#include "optimize/chain.hpp"

#include <algorithm>
#include <ranges>

namespace sennit::optimize {

bool is_private(const Readers& readers, const Chain& chain) {
  return readers.is_private(chain.base) &&
         std::ranges::all_of(chain.views, [&](NodeId view) { return readers.is_private(view); });
}

NodeId undo(graph::Builder& builder, const Chain& chain, NodeId id) {
  for (const NodeId view : chain.views) {
    const auto* transpose = builder[view].as<graph::Transpose>();
    id = transpose != nullptr ? builder.transpose(id, inverse(transpose->permutation))
                              : builder.reshape(id, builder.shape(builder[view].operands[0]));
  }
  return id;
}

NodeId redo(graph::Builder& builder, const Chain& chain, NodeId id) {
  for (const NodeId view : std::views::reverse(chain.views)) {
    Node node = builder[view];
    node.operands = {id};
    node.type.element = builder.type(id).element;
    id = builder.add(std::move(node));
  }
  return id;
}

} // namespace sennit::optimize
