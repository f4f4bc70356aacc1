#include "graph/graph.hpp"

#include <algorithm>

namespace sennit::graph {

size_t Operands::size() const {
  return node_.operands.size();
}

const Node& Operands::producer(size_t position) const {
  return graph_[node_.operands[position]];
}

SizedType Operands::operator[](size_t position) const {
  const SizedType& type = producer(position).type;
  return position == 0 && !traits_of(node_.operation).has_inner_prologue
             ? after(node_.prologue, type)
             : type;
}

std::vector<SizedType> Operands::all() const {
  std::vector<SizedType> types;
  types.reserve(size());
  for (size_t position = 0; position < size(); ++position) {
    types.push_back((*this)[position]);
  }
  return types;
}

const SizedType& Operands::declared() const {
  return node_.type;
}

SizedType Operands::after(const FusedMap& map, const SizedType& passing) const {
  if (!map) {
    require(map.operands.empty(), "a prologue or epilogue has operands but no function");
    return passing;
  }
  std::vector<SizedType> types{passing};
  for (const NodeId id : map.operands) {
    types.push_back(graph_[id].type);
  }
  return mapped_type(map.function, types, passing.shape);
}

void Operands::refuse(const std::string& expected) const {
  fail_invalid(name_of(node_.operation), " expects ", expected, ", got ",
               size() == 0 ? "none" : join(all(), " and "));
}

void Operands::expect_count(size_t count) const {
  expect(size() == count, count, count == 1 ? " operand" : " operands");
}

void Operands::support(bool condition) const {
  if (!condition) {
    fail_unsupported(name_of(node_.operation), " does not support the element types of ",
                     join(all(), " and "));
  }
}

SizedType Operands::only_with_axis(size_t axis) const {
  expect_count(1);
  SizedType type = (*this)[0];
  require_axis(type, axis);
  return type;
}

bool repeats_to(const Sizes& from, const Sizes& to) {
  return std::ranges::equal(from, to, [](Size a, Size b) { return a == b || a == 1; });
}

void require_axis(const SizedType& type, size_t axis) {
  require(axis < type.shape.size(), type, " has no axis ", axis);
}

} // namespace sennit::graph
