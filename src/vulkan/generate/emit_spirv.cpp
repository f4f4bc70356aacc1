#include "vulkan/generate/emit_spirv.hpp"

#include "base/error.hpp"
#include "kernel/operations.hpp"
#include "kernel/text.hpp"
#include "kernel/verify.hpp"
#include "vectorize/vectorize.hpp"
#include "vulkan/generate/parameters.hpp"

namespace sennit::vulkan {
namespace {

using kernel::Function;
using kernel::Instruction;
using kernel::Op;
using kernel::Value;
using enum spv::Op;

/// The same kernel with a single block in each region.
Function predicated(const Function& function) {
  kernel::Builder builder(function.name);
  kernel::Exprs parameters;
  for (const Value parameter : function.body.parameters) {
    parameters.push_back(builder.parameter(function.type_of(parameter)));
  }
  vectorize::inline_vectorized(builder, function, parameters, 1);
  return builder.finish();
}

class Emitter {
public:
  Emitter(ModuleWriter& writer, const Function& function)
      : writer_(writer), scalars_(writer), function_(function), ids_(function.types.size()) {}

  /// Returns what the region yields.
  Words emit_region(const kernel::Region& region, const Words& arguments) {
    bind(region.parameters, arguments);
    for (const Instruction& instruction : region.blocks.front().body()) {
      bind(instruction.results, emit(instruction, ids_of(instruction.operands)));
    }
    return ids_of(region.yielded());
  }

private:
  using Side = std::function<Words()>;

  ElementType element_of(Value value) const { return function_.type_of(value).element; }
  Id type_of(Value value) { return scalars_.type(element_of(value)); }

  void bind(const std::vector<Value>& values, const Words& ids) {
    for (size_t i = 0; i < values.size(); ++i) {
      ids_[values[i].id] = ids[i];
    }
  }

  Words ids_of(const std::vector<Value>& values) const {
    Words ids;
    for (const Value value : values) {
      ids.push_back(ids_[value.id]);
    }
    return ids;
  }

  Words emit(const Instruction& instruction, const Words& operands) {
    if (is_lane_wise(instruction.op)) {
      return {scalars_.apply(instruction.op, element_of(instruction.operands.back()), operands)};
    }
    const std::vector<Value>& results = instruction.results;
    switch (instruction.op) {
    case Op::constant:
      return {scalars_.constant(
          {element_of(results[0]), static_cast<uint64_t>(instruction.immediates[0])})};
    case Op::convert:
      return {scalars_.convert(operands[0], element_of(instruction.operands[0]),
                               element_of(results[0]))};
    case Op::bit_cast:
      return {writer_.compute(OpBitcast, type_of(results[0]), operands)};
    case Op::load:
    case Op::store:
      return emit_masked_access(instruction, operands);
    case Op::prefetch:
      return {};
    case Op::loop:
      return emit_loop(instruction, operands);
    case Op::if_else:
      return emit_selection(
          operands[0], results, [&] { return emit_region(instruction.regions[0], {}); },
          [&] { return emit_region(instruction.regions[1], {}); });
    default:
      fail_unsupported(describe(instruction.op).name, " is not supported on Vulkan");
    }
  }

  Words emit_access(const Instruction& access, const Words& operands) {
    const Id element = type_of(access.operands[0]);
    const Id pointer_type = writer_.pointer_type(spv::StorageClass::StorageBuffer, element);
    const Id pointer =
        writer_.compute(OpAccessChain, pointer_type,
                        {operands[0], scalars_.constant(ElementType::u32, 0), operands[1]});
    if (access.op == Op::load) {
      return {writer_.compute(OpLoad, element, {pointer})};
    }
    writer_.execute(OpStore, {pointer, operands[2]});
    return {};
  }

  Words emit_masked_access(const Instruction& access, const Words& operands) {
    if (!mask_of(access)) {
      return emit_access(access, operands);
    }
    return emit_selection(
        operands.back(), access.results, [&] { return emit_access(access, operands); },
        [&] {
          return Words(access.results.size(), scalars_.constant(element_of(access.operands[0]), 0));
        });
  }

  Words emit_selection(Id condition, const std::vector<Value>& results, const Side& if_true,
                       const Side& if_false) {
    const Id true_label = writer_.reserve();
    const Id false_label = writer_.reserve();
    const Id merge = writer_.reserve();
    writer_.execute(OpSelectionMerge, {merge, word(spv::SelectionControlMask::MaskNone)});
    writer_.execute(OpBranchConditional, {condition, true_label, false_label});

    const auto emit_side = [&](Id label, const Side& side) {
      writer_.start_block(label);
      Words values = side();
      writer_.execute(OpBranch, {merge});
      return std::pair(std::move(values), writer_.current_block());
    };
    const auto [true_values, true_end] = emit_side(true_label, if_true);
    const auto [false_values, false_end] = emit_side(false_label, if_false);

    writer_.start_block(merge);
    Words merged;
    for (size_t i = 0; i < results.size(); ++i) {
      merged.push_back(writer_.compute(OpPhi, type_of(results[i]),
                                       {true_values[i], true_end, false_values[i], false_end}));
    }
    return merged;
  }

  Words emit_loop(const Instruction& loop, const Words& operands) {
    const kernel::Region& region = loop.regions[0];
    const ElementType index = kernel::index_type.element;
    const Id before = writer_.current_block();
    const Id header = writer_.reserve();
    const Id body = writer_.reserve();
    const Id latch = writer_.reserve();
    const Id merge = writer_.reserve();
    writer_.execute(OpBranch, {header});

    // The counter comes first in both, and then the carried values.
    Words current;
    Words next;
    writer_.start_block(header);
    for (size_t i = 0; i < region.parameters.size(); ++i) {
      const Id initial = operands[i == 0 ? 0 : kernel::loop_bounds + i - 1];
      next.push_back(writer_.reserve());
      current.push_back(
          writer_.compute(OpPhi, type_of(region.parameters[i]), {initial, before, next[i], latch}));
    }
    const Id goes_on = scalars_.apply(Op::less, index, {current[0], operands[1]});
    writer_.execute(OpLoopMerge, {merge, latch, word(spv::LoopControlMask::MaskNone)});
    writer_.execute(OpBranchConditional, {goes_on, body, merge});

    writer_.start_block(body);
    const Words yielded = emit_region(region, current);
    writer_.execute(OpBranch, {latch});

    writer_.start_block(latch);
    writer_.define(next[0], OpIAdd, scalars_.type(index), {current[0], operands[2]});
    for (size_t i = 0; i < yielded.size(); ++i) {
      writer_.define(next[i + 1], OpCopyObject, type_of(loop.results[i]), {yielded[i]});
    }
    writer_.execute(OpBranch, {header});

    writer_.start_block(merge);
    return {current.begin() + 1, current.end()};
  }

  ModuleWriter& writer_;
  ScalarWriter scalars_;
  const Function& function_;
  /// By value.
  Words ids_;
};

} // namespace

std::vector<uint32_t> emit_spirv(const Function& function, uint32_t workgroup_size) {
  verify(function);
  ensure(function.results().empty(), "expected the kernel ", function.name, " to yield nothing");
  return with_context(function.name, [&] {
    for (const kernel::Type type : function.types) {
      if (type.lanes != 1) {
        fail_unsupported("the vector type ", type, " is not supported on Vulkan");
      }
    }
    const Function flat = predicated(function);
    ModuleWriter writer;
    Emitter(writer, flat).emit_region(flat.body, declare_parameters(writer, flat));
    return writer.finish({workgroup_size, 1, 1});
  });
}

} // namespace sennit::vulkan
