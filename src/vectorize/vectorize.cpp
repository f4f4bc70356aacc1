#include "vectorize/vectorize.hpp"

#include "base/error.hpp"
#include "kernel/operations.hpp"
#include "kernel/text.hpp"
#include "vectorize/blend.hpp"
#include "vectorize/uniformity.hpp"

namespace sennit::vectorize {

using namespace kernel;

namespace {

bool is_vector(Expr expr) {
  return expr && expr.type().lanes > 1;
}

/// Copies a function block after block. The builder widens whatever meets a vector, so only values
/// that a loop or an if hands on have to be widened here, as `Uniformity` foretells.
class Vectorizer {
public:
  Vectorizer(Builder& builder, const Function& function, Uniformity uniformity, int lanes)
      : builder_(builder), function_(function), uniformity_(std::move(uniformity)), lanes_(lanes),
        bindings_(function) {}

  Exprs flatten(const Region& region, const Exprs& arguments, Mask entry) {
    bindings_.bind(region.parameters, arguments);
    Masks masks(region, bindings_);
    for (BlockId block = 0; block < region.blocks.size(); ++block) {
      for (const Instruction& instruction : region.blocks[block].body()) {
        const Exprs operands = bindings_[instruction.operands];
        Exprs results;
        if (instruction.op == Op::phi) {
          results = widened({blend(masks, block, instruction, operands)}, instruction.results);
        } else if (needs_mask(instruction.op)) {
          results =
              predicate(instruction, operands, intersection(entry, masks.block_mask(0, block)));
        } else if (instruction.op == Op::allocate) {
          const Type type = function_.type_of(instruction.results[0]);
          const int copies = type.space == AddressSpace::invocation ? lanes_ : 1;
          results = {
              builder_.allocate(type.space, type.element, instruction.immediates[0] * copies)};
        } else {
          results = {builder_.replay(function_, instruction, operands)};
        }
        bindings_.bind(instruction.results, results);
      }
    }
    return bindings_[region.yielded()];
  }

private:
  static bool needs_mask(Op op) {
    const OpClass op_class = describe(op).op_class;
    return is_access(op) || op_class == OpClass::collective || op_class == OpClass::structured;
  }

  Exprs predicate(const Instruction& instruction, const Exprs& operands, Mask mask) {
    switch (instruction.op) {
    case Op::loop:
      return emit_loop(instruction, operands, mask);
    case Op::repeat:
      return emit_repeat(instruction, operands, mask);
    case Op::barrier:
    case Op::subgroup_reduce:
      ensure(lanes_ == 1 || instruction.op == Op::barrier, "cannot vectorize a subgroup operation");
      return guarded(lanes_ == 1 ? mask : Mask{}, operands, [&] {
        const Expr result = builder_.replay(function_, instruction, operands);
        return result ? Exprs{result} : Exprs{};
      });
    case Op::if_else:
      return emit_if_else(instruction, operands[0], mask);
    case Op::prefetch:
      // It is only a hint, which is not worth an instruction for each lane.
      if (!is_vector(operands[1])) {
        builder_.replay(function_, instruction, operands);
      }
      return {};
    default:
      return emit_access(instruction, operands, mask);
    }
  }

  /// With nothing but scalars, the builder makes a gather a load and a scatter a store.
  Exprs emit_access(const Instruction& access, Exprs operands, Mask mask) {
    if (function_.type_of(access.operands[0]).space == AddressSpace::invocation) {
      operands[1] =
          operands[1] * lanes_ + builder_.lane_index(operands[1].type().with_lanes(lanes_));
    }
    const Expr lanes = intersection(mask, {bindings_[mask_of(access)]}).lanes();
    if (access.op == Op::atomic) {
      return {builder_.atomic(static_cast<Atomic>(access.immediates[0]), operands[0],
                              splat(operands[1], lanes_), operands[2], lanes)};
    }
    if (access.op == Op::compare_exchange) {
      return {builder_.compare_exchange(operands[0], splat(operands[1], lanes_), operands[2],
                                        operands[3], lanes)};
    }
    if (!access.results.empty()) {
      return {builder_.gather(operands[0], operands[1], lanes)};
    }
    builder_.scatter(operands[0], operands[1], operands[2], lanes);
    return {};
  }

  /// `exprs`, splat where the matching one of `values` varies.
  Exprs widened(Exprs exprs, const std::vector<Value>& values) const {
    for (size_t i = 0; i < exprs.size(); ++i) {
      if (uniformity_.varies(values[i])) {
        exprs[i] = splat(exprs[i], lanes_);
      }
    }
    return exprs;
  }

  /// Where no lane goes, a loop might never end.
  Exprs guarded(Mask mask, const Exprs& otherwise, const std::function<Exprs()>& run) {
    return mask.condition ? builder_.if_else(any(mask.lanes()), run, [&] { return otherwise; })
                          : run();
  }

  /// Goes round while any lane is live. `round` gives who goes on, and the next values.
  Exprs divergent_loop(Exprs initial, Mask mask,
                       const std::function<Exprs(const Exprs&, Mask)>& round) {
    for (Expr& value : initial) {
      value = splat(value, lanes_);
    }
    const Type flags = condition_type.with_lanes(lanes_);
    initial.push_back(mask.condition ? builder_.as(flags, mask.lanes()) : builder_.as(flags, 1));
    return guarded(mask, initial, [&] {
      return builder_.repeat(initial, [&](const Exprs& carried) {
        const Expr live = carried.back();
        Exprs next = round(carried, {live});
        for (size_t i = 1; i < next.size(); ++i) {
          next[i] = select(live, next[i], carried[i - 1]);
        }
        next.push_back(live & next[0]);
        next[0] = any(next.back());
        return next;
      });
    });
  }

  Exprs emit_repeat(const Instruction& repeat, const Exprs& operands, Mask mask) {
    const Region& body = repeat.regions[0];
    if (lanes_ > 1) {
      return divergent_loop(operands, mask, [&](const Exprs& carried, Mask live) {
        return flatten(body, carried, live);
      });
    }
    return guarded(mask, operands, [&] {
      return builder_.repeat(operands,
                             [&](const Exprs& carried) { return flatten(body, carried, {}); });
    });
  }

  Exprs emit_loop(const Instruction& loop, const Exprs& operands, Mask mask) {
    if (is_vector(operands[0]) || is_vector(operands[1]) || is_vector(operands[2])) {
      Exprs initial{operands.begin() + loop_bounds - 1, operands.end()};
      initial[0] = operands[0];
      const Mask enters = intersection(mask, {operands[0] < operands[1]});
      const Exprs last = divergent_loop(initial, enters, [&](const Exprs& carried, Mask live) {
        Exprs next = flatten(loop.regions[0], carried, live);
        const Expr counter = carried[0] + operands[2];
        next.insert(next.begin(), {counter < operands[1], counter});
        return next;
      });
      return {last.begin() + 1, last.end()};
    }
    const Exprs initial = widened({operands.begin() + loop_bounds, operands.end()}, loop.results);
    const Mask inner = is_vector(mask.condition) ? mask : Mask{};
    return guarded(mask, initial, [&] {
      return builder_.loop(operands[0], operands[1], operands[2], initial,
                           [&](Expr counter, Exprs arguments) {
                             arguments.insert(arguments.begin(), counter);
                             return flatten(loop.regions[0], arguments, inner);
                           });
    });
  }

  Exprs emit_if_else(const Instruction& if_else, Expr condition, Mask mask) {
    if (!is_vector(condition)) {
      const auto side = [&](size_t index) {
        return widened(flatten(if_else.regions[index], {}, mask), if_else.results);
      };
      return builder_.if_else(condition, [&] { return side(0); }, [&] { return side(1); });
    }
    Exprs results = flatten(if_else.regions[0], {}, intersection(mask, {condition}));
    const Exprs others = flatten(if_else.regions[1], {}, intersection(mask, {condition, true}));
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = select(condition, results[i], others[i]);
    }
    return results;
  }

  Builder& builder_;
  const Function& function_;
  Uniformity uniformity_;
  int lanes_;
  Bindings bindings_;
};

/// Checks that `expr` has `type`, in one lane or in all, and says whether it varies.
bool check_argument(const Function& function, Expr expr, Type type, int lanes) {
  const Type actual = expr.type();
  ensure(type.is_buffer() ? actual.is_buffer() && actual.element == type.element
                          : actual == type || actual == type.with_lanes(lanes),
         "expected ", type, " for ", lanes, " lanes of ", function.name, ", got ", actual);
  return is_vector(expr);
}

} // namespace

Exprs inline_vectorized(Builder& builder, const Function& function, const Exprs& arguments,
                        int lanes, Expr mask, const Options& /*options*/) {
  for (const Type type : function.types) {
    if (type.lanes != 1) {
      fail_unsupported("cannot vectorize ", function.name, ", which uses the vector type ", type);
    }
  }
  const std::vector<Value>& parameters = function.body.parameters;
  ensure(arguments.size() == parameters.size(), function.name, " takes ", parameters.size(),
         " arguments, got ", arguments.size());
  std::vector<bool> varying(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    varying[i] = check_argument(function, arguments[i], function.type_of(parameters[i]), lanes);
  }
  const bool varying_mask = mask && check_argument(function, mask, condition_type, lanes);

  Vectorizer vectorizer(builder, function, {function, varying, varying_mask, lanes}, lanes);
  Exprs results = vectorizer.flatten(function.body, arguments, {mask});
  for (Expr& result : results) {
    result = splat(result, lanes);
  }
  return results;
}

} // namespace sennit::vectorize
