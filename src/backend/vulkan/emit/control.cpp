#include "backend/vulkan/emit/control.hpp"

namespace sennit::vulkan {

using enum spv::Op;

Ids emit_selection(ModuleWriter& writer, Id condition, const Ids& types,
                   const std::function<Ids()>& if_true, const std::function<Ids()>& if_false) {
  const Id true_label = writer.reserve();
  const Id false_label = writer.reserve();
  const Id merge = writer.reserve();
  writer.execute(OpSelectionMerge, {merge, spv::SelectionControlMask::MaskNone});
  writer.execute(OpBranchConditional, {condition, true_label, false_label});

  const auto emit_side = [&](Id label, const std::function<Ids()>& side) {
    writer.start_block(label);
    Ids values = side();
    writer.execute(OpBranch, {merge});
    return std::pair(std::move(values), writer.current_block());
  };
  const auto [true_values, true_end] = emit_side(true_label, if_true);
  const auto [false_values, false_end] = emit_side(false_label, if_false);

  writer.start_block(merge);
  Ids merged;
  for (size_t i = 0; i < types.size(); ++i) {
    merged.push_back(
        writer.compute(OpPhi, types[i], {true_values[i], true_end, false_values[i], false_end}));
  }
  return merged;
}

Ids emit_while(ModuleWriter& writer, const Ids& types, const Ids& initial,
               const std::function<Id(const Ids&)>& goes_on,
               const std::function<Ids(const Ids&)>& round) {
  const Id before = writer.current_block();
  const Id header = writer.reserve();
  const Id body = writer.reserve();
  const Id latch = writer.reserve();
  const Id merge = writer.reserve();
  writer.execute(OpBranch, {header});

  Ids current;
  Ids next;
  writer.start_block(header);
  for (size_t i = 0; i < types.size(); ++i) {
    next.push_back(writer.reserve());
    current.push_back(writer.compute(OpPhi, types[i], {initial[i], before, next[i], latch}));
  }
  const Id condition = goes_on(current);
  writer.execute(OpLoopMerge, {merge, latch, spv::LoopControlMask::MaskNone});
  writer.execute(OpBranchConditional, {condition, body, merge});

  writer.start_block(body);
  const Ids yielded = round(current);
  for (size_t i = 0; i < types.size(); ++i) {
    writer.define(next[i], OpCopyObject, types[i], {yielded[i]});
  }
  writer.execute(OpBranch, {latch});
  writer.start_block(latch);
  writer.execute(OpBranch, {header});

  writer.start_block(merge);
  return current;
}

} // namespace sennit::vulkan
