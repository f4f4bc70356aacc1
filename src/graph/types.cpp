#include "graph/types.hpp"

#include "base/limits.hpp"

#include <algorithm>

namespace sennit::graph {

OpenType result_type(const Graph& graph, const Node& node, size_t result) {
  const bool has_fused_maps = node.prologue || node.epilogue || !node.prologue.operands.empty();
  require(!has_fused_maps || node.family() == Family::kernel, name_of(node.operation),
          " cannot have a prologue or an epilogue");
  const Operands in(graph, node);
  const auto infer = [&]<typename Kind>(const Kind& kind) -> OpenType {
    if constexpr (requires { kind.result_count(); }) {
      return kind.infer(in, result);
    } else {
      return kind.infer(in);
    }
  };
  OpenType type = std::visit(infer, node.operation);
  if (type) {
    type = in.after(node.epilogue, *type);
    require_within_limits(*type);
  }
  return type;
}

void infer_type(const Graph& graph, Node& node) {
  OpenType type = result_type(graph, node);
  node.is_open = !type;
  node.type = std::move(type).value_or(SizedType{});
}

void require_within_limits(const SizedType& type) {
  limits::axes.check(std::ssize(type.shape));
  // This throws for a negative extent, and if the product below would overflow.
  static_cast<void>(type.bytes());
  Size count = 1;
  for (const Size extent : type.shape) {
    count *= extent == 0 ? Size(1) : extent;
  }
  if (count > limits::elements.most) {
    fail_resource("out of memory: too many ", limits::elements.counted, ": ", count,
                  ", and the limit is ", limits::elements.most);
  }
}

} // namespace sennit::graph
