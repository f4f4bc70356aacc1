#include "backend/common/lookup.hpp"

namespace sennit::backend {

GatherPorts::GatherPorts(const graph::Node& node, const memory::Step& step, size_t leading)
    : data(input_port(node, step)), indices(step.operands[graph::Gather::indices].storage),
      result(output_port(node, step)), first_(node.as<graph::Gather>()->axis + leading) {
  regroup(data.storages() + result.storages(), 0, 0, Sizes(leading, 1));
}

std::optional<size_t> GatherPorts::index_axis(size_t axis) const {
  return axis >= first_ && axis < first_ + indices.rank() ? std::optional(axis - first_)
                                                          : std::nullopt;
}

std::optional<size_t> GatherPorts::data_axis(size_t axis) const {
  return index_axis(axis) ? std::nullopt
                          : std::optional(axis < first_ ? axis : axis + 1 - indices.rank());
}

Exprs GatherPorts::data_at(const Exprs& at, Expr index) const {
  return joined(joined(part_of(at, 0, first_), {index}),
                part_of(at, first_ + indices.rank(), at.size()));
}

ResizeTables::ResizeTables(const graph::Node& node, const memory::Step& step, size_t axis)
    : indices(step.operands[graph::Resize::row_indices + axis - 2].storage) {
  if (node.operands.size() > graph::Resize::row_weights) {
    weights = step.operands[graph::Resize::row_weights + axis - 2].storage;
  }
}

} // namespace sennit::backend
