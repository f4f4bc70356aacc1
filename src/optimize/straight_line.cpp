#include "optimize/straight_line.hpp"

#include <algorithm>

namespace sennit::optimize {

using kernel::Expr;
using kernel::Exprs;

bool is_straight_line(const kernel::Function& function) {
  const auto has_regions = [](const kernel::Instruction& each) { return !each.regions.empty(); };
  return function.body.blocks.size() == 1 &&
         std::ranges::none_of(function.body.blocks[0].instructions, has_regions);
}

Expr inline_rewritten(kernel::Builder& builder, const kernel::Function& function,
                      const Exprs& arguments, const std::function<Expr(Expr)>& rewrite) {
  Exprs values(function.types.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    values[function.body.parameters[i].id] = arguments[i];
  }
  for (const kernel::Instruction& instruction : function.body.blocks[0].body()) {
    Exprs operands;
    for (const kernel::Value value : instruction.operands) {
      operands.push_back(values[value.id]);
    }
    values[instruction.results[0].id] = rewrite(builder.replay(function, instruction, operands));
  }
  return values[function.results()[0].id];
}

std::optional<graph::Graph> rewrite_straight_lines(
    const graph::Graph& graph,
    const std::function<kernel::SharedFunction(const kernel::SharedFunction&)>& rewrite) {
  std::optional<graph::Graph> result;
  for (graph::NodeId id = 0; id < graph.size(); ++id) {
    const auto visit = [&](const auto& function_in) {
      const kernel::SharedFunction& old = function_in(graph[id]);
      if (const kernel::SharedFunction made = old && is_straight_line(*old) ? rewrite(old) : old;
          made != old) {
        function_in((result ? *result : result.emplace(graph)).nodes[id]) = made;
      }
    };
    if (graph[id].is<graph::Map>()) {
      visit([](auto& node) -> auto& { return std::get<graph::Map>(node.operation).function; });
    }
    visit([](auto& node) -> auto& { return node.prologue.function; });
    visit([](auto& node) -> auto& { return node.epilogue.function; });
  }
  return result;
}

Expr operand(Expr expr, kernel::Op op, size_t position) {
  return expr ? expr.builder->operand_of(expr, op, position) : Expr{};
}

Split split(Expr expr, kernel::Op op) {
  const Expr right = operand(expr, op, 1);
  const std::optional<Scalar> constant = right ? right.builder->constant_of(right) : std::nullopt;
  return constant ? Split{operand(expr, op, 0), constant->to_double()} : Split{expr};
}

bool is_f32(Expr expr) {
  return expr && expr.type().element == ElementType::f32;
}

} // namespace sennit::optimize
