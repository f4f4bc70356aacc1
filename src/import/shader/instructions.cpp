// Arithmetic has its own tables. What is here needs literals, pointers or resources.
#include "import/shader/instructions.hpp"

#include "base/error.hpp"
#include "import/shader/addresses.hpp"
#include "import/shader/arithmetic.hpp"
#include "import/shader/features.hpp"
#include "import/shader/images.hpp"
#include "import/shader/subgroups.hpp"
#include "import/shader/tensors.hpp"
#include "import/shader/variables.hpp"
#include "kernel/subgroups.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

namespace sennit::import::shader {
namespace {

using kernel::Atomic;
using spirv::Instruction;
using spv::Op;

using Handler = Value (*)(Context&, const Instruction&);

Value ignore(Context&, const Instruction&) {
  return {};
}

Value copy(Context& c, const Instruction& in) {
  return *c.find(in.operand(0));
}

Exprs load_through(Context& c, Id pointer) {
  return c.program.type_of(pointer).is_address() ? load_at_address(c, pointer)
                                                 : load(c, *c.find(pointer));
}

void store_through(Context& c, Id pointer, const Exprs& scalars) {
  c.program.type_of(pointer).is_address() ? store_at_address(c, pointer, scalars)
                                          : store(c, *c.find(pointer), scalars);
}

Exprs apply_rule(Context& c, const Rule& rule, const Type& result, std::span<const Id> operands) {
  Call call{c.ranges, c.program.may_contract, result};
  for (const Id operand : operands.first(std::min(operands.size(), rule.operands))) {
    const Type& type = c.program.type_of(operand);
    if (type.size == 0) {
      fail_unsupported("computing with %", operand, " is not supported: it holds no numbers");
    }
    call.operands.push_back(c.scalars(operand));
    call.types.push_back(&type);
  }
  return evaluate(rule, std::move(call));
}

Value extended(Context& c, const Instruction& in) {
  if (c.program.set_of(in).starts_with("NonSemantic.")) {
    return {};
  }
  const uint32_t number = in.operand(1);
  const Rule& rule = *find_extended_rule(number);
  const Type& type = c.program.types[in.type];
  if (number != GLSLstd450Modf && number != GLSLstd450Frexp) {
    return {apply_rule(c, rule, type, in.operands.subspan(2))};
  }
  // These give their second result through a pointer.
  const Type& second = c.program.type_of(in.operand(3)).part();
  const Type both{.op = Op::OpTypeStruct,
                  .parts = {&type, &second},
                  .members = {{}, {}},
                  .count = 2,
                  .size = 2 * type.size};
  const Exprs results = apply_rule(c, rule, both, in.operands.subspan(2, 1));
  store_through(c, in.operand(3), {results.begin() + type.size, results.end()});
  return {{results.begin(), results.begin() + type.size}};
}

Place locate_part(const Context& c, Id composite, std::span<const uint32_t> indices) {
  Place place{&c.program.type_of(composite)};
  for (const uint32_t index : indices) {
    require(index < place.type->count, "an index into %", composite, " is out of bounds");
    place = place.part(index);
  }
  return place;
}

Value extract(Context& c, const Instruction& in) {
  const SharedValue whole = c.find(in.operand(0));
  const Place place = locate_part(c, in.operand(0), in.operands.subspan(1));
  const auto first = whole->scalars.begin() + place.offset;
  return {{first, first + place.type->size}};
}

Value insert(Context& c, const Instruction& in) {
  Exprs whole = c.scalars(in.operand(1));
  const Place place = locate_part(c, in.operand(1), in.operands.subspan(2));
  const Exprs part = c.scalars(in.operand(0));
  require(std::ssize(part) == place.type->size, "%", in.operand(0), " does not fit its place");
  std::ranges::copy(part, whole.begin() + place.offset);
  return {whole};
}

Value construct(Context& c, const Instruction& in) {
  require_fits_value(c.program.types[in.type]);
  Exprs whole;
  for (const Id operand : in.operands) {
    std::ranges::copy(c.scalars(operand), std::back_inserter(whole));
    require(std::ssize(whole) <= c.program.types[in.type].size, "%", in.result,
            " has too many parts");
  }
  return {whole};
}

Value replicate(Context& c, const Instruction& in) {
  const Exprs part = c.scalars(in.operand(0));
  Exprs whole = c.zeros(c.program.types[in.type]);
  for (size_t i = 0; i < whole.size() && !part.empty(); ++i) {
    whole[i] = part[i % part.size()];
  }
  return {whole};
}

Value shuffle(Context& c, const Instruction& in) {
  Exprs both = c.scalars(in.operand(0));
  std::ranges::copy(c.scalars(in.operand(1)), std::back_inserter(both));
  Exprs picked;
  for (const uint32_t component : in.operands.subspan(2)) {
    picked.push_back(both[component < both.size() ? component : 0]);
  }
  return {picked};
}

Value access_chain(Context& c, const Instruction& in) {
  if (c.program.type_of(in.operand(0)).is_address()) {
    return {{follow_access_chain(c, in)}};
  }
  Value pointer = *c.find(in.operand(0));
  for (const Id operand : in.operands.subspan(1)) {
    const Expr index = c.scalar(operand);
    const bool is_narrow = size_of(index.type().element) < sizeof(int32_t);
    pointer.scalars.push_back(is_narrow ? convert(index, ElementType::i32) : index);
  }
  return pointer;
}

Value load_value(Context& c, const Instruction& in) {
  const bool is_handle = c.program.storage_of(in.operand(0)) == spv::StorageClass::UniformConstant;
  return is_handle ? *c.find(in.operand(0)) : Value{load_through(c, in.operand(0))};
}

/// Any operation as a loop of compare-and-exchange, for where the buffer's signedness is the wrong
/// one.
Expr retry_until_alone(const AtomicTarget& target, const std::function<Expr(Expr)>& change) {
  kernel::Builder& builder = *target.buffer.builder;
  const ElementType stored = target.buffer.type().element;
  return builder.repeat({builder.as({stored}, 0)}, [&](const Exprs& guess) {
    const Expr seen =
        builder.compare_exchange(target.buffer, target.access.index, guess[0],
                                 convert(change(guess[0]), stored), target.access.mask);
    return Exprs{not_equal(seen, guess[0]), seen};
  })[0];
}

Expr update(Context& c, const Instruction& in, const AtomicTarget& target) {
  const ElementType stored = target.buffer.type().element;
  const auto operand = [&](size_t position) {
    return convert(c.scalar(in.operand(position)), stored);
  };
  const auto apply = [&](Atomic kind, kernel::Operand value) {
    return c.builder.atomic(kind, target.buffer, target.access.index, c.builder.as({stored}, value),
                            target.access.mask);
  };
  const auto extreme = [&](bool is_minimum, bool as_signed) {
    if (is_signed(stored) == as_signed) {
      return apply(is_minimum ? Atomic::minimum : Atomic::maximum, operand(3));
    }
    const ElementType type = integer_of_size(size_of(stored), as_signed);
    return retry_until_alone(target, [&](Expr old) {
      return (is_minimum ? kernel::minimum : kernel::maximum)(convert(old, type),
                                                              convert(operand(3), type));
    });
  };
  // clang-format off
  switch (in.op) {
  case Op::OpAtomicLoad: return apply(Atomic::add, 0);
  case Op::OpAtomicStore: case Op::OpAtomicExchange: return apply(Atomic::exchange, operand(3));
  case Op::OpAtomicIIncrement: return apply(Atomic::add, 1);
  case Op::OpAtomicIDecrement: return apply(Atomic::add, -1);
  case Op::OpAtomicIAdd: return apply(Atomic::add, operand(3));
  case Op::OpAtomicISub: return apply(Atomic::add, -operand(3));
  case Op::OpAtomicAnd: return apply(Atomic::bit_and, operand(3));
  case Op::OpAtomicOr: return apply(Atomic::bit_or, operand(3));
  case Op::OpAtomicXor: return apply(Atomic::bit_xor, operand(3));
  case Op::OpAtomicSMin: return extreme(true, true);
  case Op::OpAtomicUMin: return extreme(true, false);
  case Op::OpAtomicSMax: return extreme(false, true);
  case Op::OpAtomicUMax: return extreme(false, false);
  default:
    return c.builder.compare_exchange(target.buffer, target.access.index, operand(5), operand(4),
                                      target.access.mask);
  }
  // clang-format on
}

/// From the operand at `position` and the next.
MemoryOrder read_order(Context& c, const Instruction& in, size_t position) {
  return {c.scalar(in.operand(position)), c.scalar(in.operand(position + 1))};
}

/// At most one of them exists for an invocation.
std::vector<AtomicTarget> find_atomic_targets(Context& c, Id pointer) {
  require_atomic_type(c.program.pointee_of(pointer));
  if (c.program.type_of(pointer).is_address()) {
    return find_atomic_targets_at_address(c, pointer);
  }
  const bool is_texel = c.program.storage_of(pointer) == spv::StorageClass::Image;
  return {(is_texel ? find_atomic_texel : find_atomic_target)(c, *c.find(pointer))};
}

Value atomic(Context& c, const Instruction& in) {
  const MemoryOrder order = read_order(c, in, 1);
  if (order.releases()) {
    order.emit_fence();
  }
  const std::vector<AtomicTarget> targets = find_atomic_targets(c, in.operand(0));
  Expr old = c.zeros(c.program.pointee_of(in.operand(0)))[0];
  for (const AtomicTarget& target : targets) {
    old = old | as_signed(update(c, in, target));
  }
  if (order.acquires()) {
    order.emit_fence();
  }
  return {{old}};
}

Value control_barrier(Context& c, const Instruction& in) {
  require(c.has_memory, "the function '", c.program.name, "' has a barrier");
  const MemoryOrder order = read_order(c, in, 1);
  if (order.spans_device() && order.releases()) {
    order.emit_fence();
  }
  if (execution_scope(c.program, in) == spv::Scope::Subgroup) {
    kernel::subgroup_barrier(c.subgroup_size, c.builder);
  } else {
    c.builder.barrier();
  }
  if (order.spans_device() && order.acquires()) {
    order.emit_fence();
  }
  return {};
}

const std::map<Op, Handler>& handlers() {
  static const std::map<Op, Handler> table = [] {
    std::map<Op, Handler> all{
        {Op::OpExtInst, extended},
        {Op::OpCompositeExtract, extract},
        {Op::OpCompositeInsert, insert},
        {Op::OpCompositeConstruct, construct},
        {Op::OpCompositeConstructReplicateEXT, replicate},
        {Op::OpVectorShuffle, shuffle},
        {Op::OpLoad, load_value},
        {Op::OpImageRead, read_image},
        {Op::OpImageFetch, read_image},
        {Op::OpImageWrite, write_image},
        {Op::OpImageSampleExplicitLod, sample_image},
        {Op::OpImageGather, gather_image},
        {Op::OpImageQuerySize, query_image_size},
        {Op::OpImageQuerySizeLod, query_image_size},
        {Op::OpTensorReadARM, read_tensor},
        {Op::OpTensorWriteARM, write_tensor},
        {Op::OpTensorQuerySizeARM, query_tensor_size},
        {Op::OpImageQueryLevels,
         [](Context& c, const Instruction& in) {
           return Value{{c.builder.as({c.program.types[in.type].value_type()}, 1)}};
         }},
        {Op::OpImageTexelPointer,
         [](Context& c, const Instruction& in) {
           return Value{c.scalars(in.operand(1)), c.find(in.operand(0))->variable};
         }},
        {Op::OpUndef,
         [](Context& c, const Instruction& in) {
           return Value{c.zeros(c.program.types[in.type])};
         }},
        {Op::OpArrayLength,
         [](Context& c, const Instruction& in) {
           return Value{{c.builder.as({c.program.types[in.type].value_type()},
                                      runtime_length(c, *c.find(in.operand(0)), in.operand(1)))}};
         }},
        {Op::OpVariable,
         [](Context& c, const Instruction& in) {
           declare(c, in.result);
           return Value{};
         }},
        {Op::OpStore,
         [](Context& c, const Instruction& in) {
           store_through(c, in.operand(0), c.scalars(in.operand(1)));
           return Value{};
         }},
        {Op::OpCopyMemory,
         [](Context& c, const Instruction& in) {
           store_through(c, in.operand(0), load_through(c, in.operand(1)));
           return Value{};
         }},
        {Op::OpControlBarrier, control_barrier},
        {Op::OpMemoryBarrier,
         [](Context& c, const Instruction& in) {
           if (c.has_memory) {
             read_order(c, in, 0).emit_fence();
           }
           return Value{};
         }},
    };
    for (const Op op : {Op::OpAccessChain, Op::OpInBoundsAccessChain, Op::OpPtrAccessChain,
                        Op::OpInBoundsPtrAccessChain}) {
      all[op] = access_chain;
    }
    all[Op::OpConvertPtrToU] = all[Op::OpConvertUToPtr] = [](Context& c, const Instruction& in) {
      return Value{
          {convert(as_unsigned(c.scalar(in.operand(0))), c.program.types[in.type].value_type())}};
    };
    for (const Op op : {Op::OpNop, Op::OpLine, Op::OpNoLine, Op::OpSelectionMerge, Op::OpLoopMerge,
                        Op::OpAssumeTrueKHR, Op::OpExtInstWithForwardRefsKHR}) {
      all[op] = ignore;
    }
    for (const Op op :
         {Op::OpCopyObject, Op::OpCopyLogical, Op::OpSampledImage, Op::OpImage, Op::OpExpectKHR}) {
      all[op] = copy;
    }
    for (const Op op :
         {Op::OpAtomicLoad, Op::OpAtomicStore, Op::OpAtomicExchange, Op::OpAtomicCompareExchange,
          Op::OpAtomicIIncrement, Op::OpAtomicIDecrement, Op::OpAtomicIAdd, Op::OpAtomicISub,
          Op::OpAtomicSMin, Op::OpAtomicUMin, Op::OpAtomicSMax, Op::OpAtomicUMax, Op::OpAtomicAnd,
          Op::OpAtomicOr, Op::OpAtomicXor}) {
      all[op] = atomic;
    }
    return all;
  }();
  return table;
}

} // namespace

bool can_execute(Op op) {
  return find_rule(op) != nullptr || handlers().contains(op) || is_subgroup_instruction(op);
}

void execute(Context& context, const Instruction& instruction) {
  const Rule* rule = find_rule(instruction.op);
  Value value = rule != nullptr
                    ? Value{apply_rule(context, *rule, context.program.types[instruction.type],
                                       instruction.operands)}
                : is_subgroup_instruction(instruction.op)
                    ? execute_in_subgroup(context, instruction)
                    : handlers().at(instruction.op)(context, instruction);
  if (instruction.result != 0 && instruction.op != Op::OpVariable) {
    context.define(instruction.result, std::move(value));
  }
}

} // namespace sennit::import::shader
