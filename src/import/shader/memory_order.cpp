#include "import/shader/memory_order.hpp"

#include "base/error.hpp"

#include <algorithm>

namespace sennit::import::shader {
namespace {

using Semantics = spv::MemorySemanticsMask;

template <typename Mask>
bool has_any(Mask mask, Mask bits) {
  return (mask & bits) != Mask{};
}

Coherence of_decoration(uint32_t word) {
  const spv::Decoration decoration{word};
  return decoration == spv::Decoration::Volatile   ? Coherence::volatile_
         : decoration == spv::Decoration::Coherent ? Coherence::coherent
                                                   : Coherence::none;
}

/// Under Vulkan's memory model, the qualifiers are operands of each access.
template <typename Mask>
Coherence of_access(const spirv::Instruction& access, size_t position, Mask is_volatile,
                    Mask is_non_private) {
  const Mask mask{position < access.operands.size() ? access.operand(position) : 0};
  return has_any(mask, is_volatile)      ? Coherence::volatile_
         : has_any(mask, is_non_private) ? Coherence::coherent
                                         : Coherence::none;
}

Coherence coherence_of(const spirv::Instruction& instruction) {
  using Image = spv::ImageOperandsMask;
  using Pointer = spv::MemoryAccessMask;
  switch (instruction.op) {
  case spv::Op::OpDecorate:
    return of_decoration(instruction.operand(1));
  case spv::Op::OpMemberDecorate:
    return of_decoration(instruction.operand(2));
  case spv::Op::OpLoad:
    return of_access(instruction, 1, Pointer::Volatile, Pointer::NonPrivatePointer);
  case spv::Op::OpStore:
  case spv::Op::OpCopyMemory:
    return of_access(instruction, 2, Pointer::Volatile, Pointer::NonPrivatePointer);
  case spv::Op::OpImageRead:
    return of_access(instruction, 2, Image::VolatileTexel, Image::NonPrivateTexel);
  case spv::Op::OpImageWrite:
    return of_access(instruction, 3, Image::VolatileTexel, Image::NonPrivateTexel);
  default:
    return Coherence::none;
  }
}

uint32_t word_of(kernel::Expr operand) {
  const std::optional<Scalar> known = operand.builder->constant_of(operand);
  require(known.has_value(), "the scope and the semantics of an access must be constants");
  return static_cast<uint32_t>(known->bits);
}

} // namespace

Coherence find_coherence(const spirv::Module& module) {
  Coherence strongest = Coherence::none;
  for (const spirv::Instruction& instruction : module.instructions()) {
    strongest = std::max(strongest, coherence_of(instruction));
  }
  return strongest;
}

MemoryOrder::MemoryOrder(kernel::Expr scope, kernel::Expr semantics)
    : builder_(*scope.builder), scope_{word_of(scope)}, semantics_{word_of(semantics)} {}

bool MemoryOrder::acquires() const {
  return has_any(semantics_, Semantics::Acquire | Semantics::AcquireRelease |
                                 Semantics::SequentiallyConsistent);
}

bool MemoryOrder::releases() const {
  return has_any(semantics_, Semantics::Release | Semantics::AcquireRelease |
                                 Semantics::SequentiallyConsistent);
}

bool MemoryOrder::spans_device() const {
  return (scope_ == spv::Scope::Device || scope_ == spv::Scope::QueueFamily) &&
         has_any(semantics_, Semantics::UniformMemory | Semantics::ImageMemory);
}

void MemoryOrder::emit_fence() const {
  builder_.emit(spans_device() ? kernel::Op::device_fence : kernel::Op::workgroup_fence,
                std::nullopt, {});
}

} // namespace sennit::import::shader
