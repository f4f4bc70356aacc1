// Copies one function into another. Branches that constant arguments decide are dropped.
#include "base/error.hpp"
#include "kernel/bindings.hpp"
#include "kernel/operations.hpp"

#include <algorithm>

namespace sennit::kernel {
namespace {

/// The copied edges that lead to one block of the callee, and the callee's blocks that they leave.
struct Arrivals {
  std::vector<Edge> edges;
  std::vector<BlockId> sources;
};

class Inliner {
public:
  Inliner(Builder& builder, const Function& callee)
      : builder_(builder), callee_(callee), bindings_(callee) {}

  Exprs copy_region(const Region& region, const Exprs& arguments) {
    bindings_.bind(region.parameters, arguments);
    std::vector<Arrivals> arrivals(region.blocks.size());
    for (BlockId block = 0; block < region.blocks.size(); ++block) {
      if (block > 0) {
        if (arrivals[block].edges.empty()) {
          continue;
        }
        builder_.start_block(arrivals[block].edges);
      }
      for (const Instruction& instruction : region.blocks[block].body()) {
        bindings_.bind(instruction.results, copy(instruction, arrivals[block]));
      }
      leave(block, region.blocks[block].terminator(), arrivals);
    }
    return bindings_[region.yielded()];
  }

private:
  Exprs copy(const Instruction& instruction, const Arrivals& arrivals) {
    const Exprs operands = bindings_[instruction.operands];
    switch (instruction.op) {
    case Op::phi:
      return {copy_phi(instruction, operands, arrivals)};
    case Op::loop:
      return builder_.loop(operands[0], operands[1], operands[2],
                           {operands.begin() + loop_bounds, operands.end()},
                           [&](Expr counter, Exprs arguments) {
                             arguments.insert(arguments.begin(), counter);
                             return copy_region(instruction.regions[0], arguments);
                           });
    case Op::repeat:
      return builder_.repeat(operands, [&](const Exprs& carried) {
        return copy_region(instruction.regions[0], carried);
      });
    case Op::if_else:
      return builder_.if_else(
          operands[0], [&] { return copy_region(instruction.regions[0], {}); },
          [&] { return copy_region(instruction.regions[1], {}); });
    default:
      return {builder_.replay(callee_, instruction, operands)};
    }
  }

  Expr copy_phi(const Instruction& phi, const Exprs& operands, const Arrivals& arrivals) {
    Exprs values;
    for (const BlockId source : arrivals.sources) {
      values.push_back(operands[std::ranges::find(phi.blocks, source) - phi.blocks.begin()]);
    }
    return builder_.phi(arrivals.edges, values);
  }

  void leave(BlockId block, const Instruction& terminator, std::vector<Arrivals>& arrivals) {
    const auto connect = [&](size_t side, Edge edge) {
      arrivals[terminator.blocks[side]].edges.push_back(edge);
      arrivals[terminator.blocks[side]].sources.push_back(block);
    };
    if (terminator.op == Op::jump) {
      connect(0, builder_.jump());
    }
    if (terminator.op == Op::jump || terminator.op == Op::yield) {
      return;
    }
    const Expr operand = bindings_[terminator.operands[0]];
    if (const std::optional<Scalar> known = builder_.constant_of(operand)) {
      connect(side_taken(terminator, *known), builder_.jump());
    } else if (terminator.op == Op::branch) {
      for (const Edge edge : builder_.fork(operand)) {
        connect(edge.side, edge);
      }
    } else {
      for (const Edge edge : builder_.switch_on(operand, terminator.immediates)) {
        connect(edge.side, edge);
      }
    }
  }

  Builder& builder_;
  const Function& callee_;
  Bindings bindings_;
};

} // namespace

Expr Builder::replay(const Function& source, const Instruction& instruction,
                     const Exprs& operands) {
  if (is_lane_wise(instruction.op)) {
    return apply(instruction.op, {operands.begin(), operands.end()});
  }
  if (instruction.results.empty()) {
    return emit(instruction.op, std::nullopt, operands, instruction.immediates);
  }
  const Type type = source.type_of(instruction.results[0]);
  switch (instruction.op) {
  case Op::constant:
    return constant({type.element, static_cast<uint64_t>(instruction.immediates[0])}, type.lanes);
  case Op::convert:
    return convert(operands[0], type.element);
  case Op::bit_cast:
    return bit_cast(operands[0], type.element);
  case Op::lookup:
    return lookup(operands[0], instruction.immediates);
  case Op::splat:
    return splat(operands[0], type.lanes);
  case Op::lane_index:
    return lane_index(type);
  case Op::any:
    return any(operands[0]);
  case Op::allocate:
    return allocate(type.space, type.element, instruction.immediates[0]);
  default:
    return emit(instruction.op, type, operands, instruction.immediates);
  }
}

Exprs Builder::inline_call(const Function& callee, const Exprs& arguments) {
  const std::vector<Value>& parameters = callee.body.parameters;
  ensure(arguments.size() == parameters.size(), callee.name, " takes ", parameters.size(),
         " arguments, got ", arguments.size());
  Exprs checked;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Type type = callee.type_of(parameters[i]);
    if (type.is_buffer() && arguments[i].type().is_buffer()) {
      type.space = arguments[i].type().space;
    }
    checked.push_back(as(type, arguments[i]));
  }
  return Inliner(*this, callee).copy_region(callee.body, checked);
}

} // namespace sennit::kernel
