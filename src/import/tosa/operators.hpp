// The table of TOSA operators, and how they read their operands.
#pragma once

#include "base/error.hpp"
#include "graph/builder.hpp"

namespace sennit::import::tosa {

using graph::NodeId;
using graph::NodeIds;

/// Hands out an operation's operands one after another, checked. Names serve the messages.
class Operands {
public:
  Operands(const graph::Builder& builder, NodeIds operands)
      : builder_(builder), operands_(std::move(operands)) {}

  /// A tensor of that rank with no empty axis.
  NodeId tensor(std::string_view name, size_t rank);
  /// The elements of a constant that has `count` of them.
  std::vector<Scalar> constant(std::string_view name, int64_t count);
  /// A list of 32-bit integers, none below `least`.
  std::vector<int64_t> integers(std::string_view name, int64_t count, int64_t least);
  /// An enumerator or a flag.
  int64_t number(std::string_view name);

private:
  NodeId next(std::string_view name);

  const graph::Builder& builder_;
  NodeIds operands_;
  size_t position_ = 0;
};

using OperatorTable = std::map<std::string_view, NodeIds (*)(graph::Builder&, Operands&)>;

const OperatorTable& operators();

NodeIds avg_pool2d(graph::Builder& builder, Operands& operands);
NodeIds conv2d(graph::Builder& builder, Operands& operands);

} // namespace sennit::import::tosa
