#include "vectorize/vectorizer.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "kernel/checked_load.hpp"
#include "kernel/operations.hpp"

#include <algorithm>

namespace sennit::vectorize {

using namespace kernel;

Vectorizer::Vectorizer(Builder& builder, const Predication& predication, int lanes)
    : builder_(builder), function_(predication.function()), predication_(predication),
      options_(predication.options()), lanes_(lanes), uniformity_(predication, lanes),
      bindings_(function_) {}

Exprs Vectorizer::run(const Exprs& arguments, LaneMask mask) {
  std::vector<Value> varying;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (is_vector(arguments[i])) {
      varying.push_back(function_.body.parameters[i]);
    }
  }
  uniformity_.spread(varying, function_.body);
  Exprs results = flatten(function_.body, arguments, mask);
  for (Expr& result : results) {
    result = splat(result, lanes_);
  }
  return results;
}

void Vectorizer::emit_block(const Block& block, LaneMask mask) {
  for (const Instruction& instruction : block.body()) {
    if (instruction.op != Op::phi) {
      bindings_.bind(instruction.results, emit(instruction, bindings_[instruction.operands], mask));
    }
  }
}

Exprs Vectorizer::emit(const Instruction& instruction, const Exprs& operands, LaneMask mask) {
  const Op op = instruction.op;
  const auto replay = [&] { return builder_.replay(function_, instruction, operands); };
  const OpClass op_class = describe(op).op_class;
  if (op_class == OpClass::structured || op_class == OpClass::synchronization ||
      op_class == OpClass::collective) {
    stores_.flush();
  }
  switch (op) {
  case Op::loop:
    return emit_loop(instruction, operands, mask);
  case Op::repeat:
    return emit_repeat(instruction, operands, mask);
  case Op::if_else:
    return emit_if_else(instruction, operands[0], mask);
  case Op::allocate: {
    const Type type = function_.type_of(instruction.results[0]);
    const int copies = type.space == AddressSpace::invocation ? lanes_ : 1;
    return {builder_.allocate(type.space, type.element,
                              checked_multiply(instruction.immediates[0], copies))};
  }
  case Op::barrier:
  case Op::workgroup_fence:
  case Op::device_fence:
    if_any(lanes_ == 1 || op != Op::barrier ? mask : LaneMask::all(builder_), {}, [&](LaneMask) {
      replay();
      return Exprs{};
    });
    return {};
  case Op::subgroup_ballot:
  case Op::subgroup_shuffle:
  case Op::subgroup_barrier:
    if (lanes_ > 1) {
      return emit_across_lanes(instruction, operands, mask);
    }
    [[fallthrough]];
  case Op::subgroup_reduce:
    ensure(lanes_ == 1, "cannot vectorize a reduction over the device's subgroup");
    return if_any(mask, instruction.results, [&](LaneMask) {
      const Expr result = replay();
      return result ? Exprs{result} : Exprs{};
    });
  case Op::prefetch:
    // It is only a hint, which is not worth an instruction for each lane.
    if (!is_vector(operands[1])) {
      replay();
    }
    return {};
  default:
    return is_access(op) ? emit_access(instruction, operands, mask) : Exprs{replay()};
  }
}

Exprs Vectorizer::emit_across_lanes(const Instruction& instruction, const Exprs& operands,
                                    LaneMask mask) const {
  ensure(instruction.immediates[0] == lanes_, "cannot run subgroups of ", instruction.immediates[0],
         " in ", lanes_, " lanes");
  if (instruction.op == Op::subgroup_ballot) {
    return {true_bits(splat(mask.where(operands[0]).lanes, lanes_))};
  }
  if (instruction.op == Op::subgroup_shuffle) {
    return {pick(splat(select(mask.lanes, operands[0], 0), lanes_), operands[1])};
  }
  // Lanes are always in step.
  return {};
}

Exprs Vectorizer::emit_access(const Instruction& instruction, const Exprs& operands,
                              LaneMask mask) {
  const Value buffer = instruction.operands[0];
  const Access access{operands[0], convert(operands[1], index_type.element), mask,
                      mask_of(instruction) ? operands.back() : flag(builder_, true)};
  const bool is_private = uniformity_.varies(buffer);
  const OpClass op_class = describe(instruction.op).op_class;
  if (op_class == OpClass::write) {
    is_private ? emit_private_store(access, operands[2], lanes_) : stores_.add(access, operands[2]);
    return {};
  }
  if (op_class == OpClass::read && is_private) {
    return {emit_private_load(access, lanes_)};
  }
  if (std::ranges::none_of(options_.read_only, [&](size_t position) {
        return function_.body.parameters.at(position) == buffer;
      })) {
    stores_.flush();
  }
  if (op_class == OpClass::read) {
    // With one lane, a load that the code does not reach would be pure loss.
    return {emit_load(access, is_checked_load(instruction) && lanes_ > 1)};
  }
  const Expr index = is_private ? private_index(access.index, lanes_) : splat(access.index, lanes_);
  const Expr active = access.active().lanes;
  if (instruction.op == Op::compare_exchange) {
    return {builder_.compare_exchange(access.buffer, index, operands[2], operands[3], active)};
  }
  const auto kind = static_cast<Atomic>(instruction.immediates[0]);
  return {builder_.atomic(kind, access.buffer, index, operands[2], active)};
}

Exprs Vectorizer::emit_if_else(const Instruction& if_else, Expr condition, LaneMask mask) {
  const auto side = [&](size_t index, LaneMask lanes) {
    return flatten(if_else.regions[index], {}, lanes);
  };
  if (!is_vector(condition)) {
    return builder_.if_else(
        condition, [&] { return widened(side(0, mask), if_else.results); },
        [&] { return widened(side(1, mask), if_else.results); });
  }
  std::array<Exprs, 2> sides;
  for (const size_t index : {0, 1}) {
    const LaneMask lanes = mask.where(index == 0 ? condition : ~condition);
    const bool skips = options_.skip_arms && weight_of(if_else.regions[index]) >= weight_to_skip;
    sides.at(index) =
        skips ? if_any(lanes, if_else.results, [&](LaneMask some) { return side(index, some); })
              : side(index, lanes);
  }
  for (size_t i = 0; i < if_else.results.size(); ++i) {
    sides[0][i] = select(condition, sides[0][i], sides[1][i]);
  }
  return sides[0];
}

Exprs Vectorizer::if_any(LaneMask mask, std::span<const Value> values,
                         const std::function<Exprs(LaneMask)>& body) {
  return builder_.if_else(
      mask.any(), [&] { return widened(body(mask.inhabited()), values); },
      [&] { return zeros_like(values); });
}

Exprs Vectorizer::widened(Exprs exprs, std::span<const Value> values) const {
  for (size_t i = 0; i < values.size(); ++i) {
    if (uniformity_.varies(values[i])) {
      exprs[i] = splat(exprs[i], lanes_);
    }
  }
  return exprs;
}

Exprs Vectorizer::zeros_like(std::span<const Value> values) const {
  Exprs zeros;
  for (const Value value : values) {
    zeros.push_back(builder_.as(function_.type_of(value), 0));
  }
  return widened(zeros, values);
}

} // namespace sennit::vectorize
