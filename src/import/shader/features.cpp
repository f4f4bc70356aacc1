// Checks instructions, variables and execution modes against what the translator handles.

// For the names of SPIR-V's enumerators.
#define SPV_ENABLE_UTILITY_CODE
#include "import/shader/features.hpp"

#include "base/error.hpp"
#include "import/shader/arithmetic.hpp"
#include "import/shader/images.hpp"
#include "import/shader/instructions.hpp"
#include "import/shader/subgroups.hpp"

#include <algorithm>

namespace sennit::import::shader {
namespace {

using spirv::Instruction;
using spv::Op;

template <typename Enum>
bool is_among(Enum value, std::initializer_list<Enum> list) {
  return std::ranges::count(list, value) != 0;
}

bool is_control(Op op) {
  return is_among(op, {Op::OpPhi, Op::OpBranch, Op::OpBranchConditional, Op::OpSwitch, Op::OpReturn,
                       Op::OpReturnValue, Op::OpUnreachable, Op::OpFunctionCall});
}

std::string find_unsupported_extended(const Program& program, const Instruction& instruction) {
  const std::string set = program.set_of(instruction);
  if (set.starts_with("NonSemantic.")) {
    return {};
  }
  if (set != "GLSL.std.450") {
    return text("the instruction set ", set);
  }
  return find_extended_rule(instruction.operand(1)) != nullptr
             ? std::string()
             : text(set, " instruction ", instruction.operand(1));
}

std::string find_unsupported_image(const Program& program, const Instruction& image) {
  const spv::Dim dimensions{image.operand(1)};
  const spv::ImageFormat format{image.operand(6)};
  if (dimensions != spv::Dim::Dim2D) {
    return text(spv::DimToString(dimensions), " images");
  }
  if (image.operand(3) != 0 || image.operand(4) != 0) {
    return image.operand(3) != 0 ? "arrayed images" : "multisampled images";
  }
  const std::optional<ElementType> sampled = program.types[image.result].element;
  if (!sampled || size_of(*sampled) > sizeof(uint32_t)) {
    return text("images of ", describe(program.types[image.operand(0)]));
  }
  if (format != spv::ImageFormat::Unknown && find_format(format) == nullptr) {
    return text("the image format ", spv::ImageFormatToString(format));
  }
  return {};
}

std::string find_unsupported_input(const Program& program, Id variable) {
  using enum spv::BuiltIn;
  const auto number = program.module.decoration(variable, spv::Decoration::BuiltIn);
  if (!number) {
    return "input variables";
  }
  const spv::BuiltIn built_in{*number};
  return is_subgroup_built_in(built_in) ||
                 is_among(built_in, {NumWorkgroups, WorkgroupSize, WorkgroupId, LocalInvocationId,
                                     GlobalInvocationId, LocalInvocationIndex})
             ? std::string()
             : text("the built-in ", spv::BuiltInToString(built_in));
}

std::string find_unsupported_descriptor(const Program& program, Id variable) {
  const Type& type = program.type_of(variable).part();
  if (type.op == Op::OpTypeArray || type.op == Op::OpTypeRuntimeArray) {
    return "arrays of descriptors";
  }
  if (!program.module.decoration(variable, spv::Decoration::Binding)) {
    return "descriptors without a binding";
  }
  const Type& image = type.op == Op::OpTypeSampledImage ? type.part() : type;
  const bool is_handle =
      is_among(image.op, {Op::OpTypeImage, Op::OpTypeSampler, Op::OpTypeTensorARM});
  if (program.storage_of(variable) == spv::StorageClass::UniformConstant ? !is_handle
                                                                         : !type.is_struct()) {
    return "descriptors that are no block, image, sampler or tensor";
  }
  return image.op == Op::OpTypeImage
             ? find_unsupported_image(program, program.module.definition(image.id))
             : std::string();
}

} // namespace

spv::Scope execution_scope(const Program& program, const Instruction& barrier) {
  return spv::Scope{static_cast<uint32_t>(program.constants.scalar(barrier.operand(0)).bits)};
}

std::string find_unsupported_instruction(const Program& program, const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::OpExtInst) {
    return find_unsupported_extended(program, instruction);
  }
  if (!is_control(op) && !can_execute(op)) {
    return spirv::name_of(op);
  }
  if (op == Op::OpControlBarrier && !is_among(execution_scope(program, instruction),
                                              {spv::Scope::Workgroup, spv::Scope::Subgroup})) {
    return "barriers for other scopes than the workgroup and the subgroup";
  }
  const spv::FPRoundingMode rounding{
      program.module.decoration(instruction.result, spv::Decoration::FPRoundingMode).value_or(0)};
  if (rounding != spv::FPRoundingMode::RTE) {
    return text("the rounding mode ", spv::FPRoundingModeToString(rounding));
  }
  if (instruction.type == 0) {
    return {};
  }
  const Type& type = program.types[instruction.type];
  const bool chooses =
      is_among(op, {Op::OpPhi, Op::OpSelect, Op::OpLoad, Op::OpFunctionCall, Op::OpBitcast,
                    Op::OpCompositeExtract, Op::OpPtrAccessChain, Op::OpInBoundsPtrAccessChain});
  return chooses && type.op == Op::OpTypePointer && !type.is_address() && type.unsupported.empty()
             ? "variable pointers"
             : type.unsupported;
}

std::string find_unsupported_variable(const Program& program, Id variable) {
  using enum spv::StorageClass;
  const Type& pointer = program.type_of(variable);
  if (!pointer.unsupported.empty()) {
    return pointer.unsupported;
  }
  switch (const spv::StorageClass storage = program.storage_of(variable)) {
  case Function:
  case Private:
    return {};
  case PushConstant:
    return pointer.part().is_struct() ? "" : "push constants outside a block";
  case Workgroup:
    if (const Instruction& definition = program.module.definition(variable);
        definition.operands.size() > 1 &&
        program.module.definition(definition.operand(1)).op != Op::OpConstantNull) {
      return "shared memory that starts as other than zeros";
    }
    return program.module.decoration(pointer.part().id, spv::Decoration::Block)
               ? "shared memory with an explicit layout"
               : "";
  case Input:
    return find_unsupported_input(program, variable);
  case Uniform:
  case UniformConstant:
  case StorageBuffer:
    return find_unsupported_descriptor(program, variable);
  default:
    return text("the storage class ", spv::StorageClassToString(storage));
  }
}

std::set<std::string> find_unsupported_modes(const Program& program,
                                             const Instruction& entry_point) {
  using enum spv::ExecutionMode;
  std::set<std::string> names;
  const spv::ExecutionModel stage{entry_point.operand(0)};
  if (stage != spv::ExecutionModel::GLCompute) {
    fail_unsupported(spv::ExecutionModelToString(stage),
                     " shaders are not supported, only compute shaders");
  }
  for (const Instruction& each : program.module.instructions()) {
    if (each.op == Op::OpGroupDecorate || each.op == Op::OpGroupMemberDecorate) {
      names.insert(spirv::name_of(each.op));
    }
    if ((each.op != Op::OpExecutionMode && each.op != Op::OpExecutionModeId) ||
        each.operand(0) != entry_point.operand(1)) {
      continue;
    }
    const spv::ExecutionMode mode{each.operand(1)};
    // Denormals are flushed, except those of f16.
    const bool is_met = (mode == DenormPreserve || mode == DenormFlushToZero) &&
                        (mode == DenormPreserve) == (each.operand(2) == 16);
    if (!is_met && !is_among(mode, {LocalSize, LocalSizeId, LocalSizeHint, RoundingModeRTE,
                                    SignedZeroInfNanPreserve, MaximallyReconvergesKHR,
                                    SubgroupUniformControlFlowKHR})) {
      names.insert(text("the execution mode ", spv::ExecutionModeToString(mode)));
    }
  }
  return names;
}

std::span<const Id> pointers_among_operands(const Program& program,
                                            const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::OpFunctionCall) {
    return instruction.operands;
  }
  if (op == Op::OpExtInst) {
    return instruction.operands.subspan(
        program.set_of(instruction) == "GLSL.std.450" ? 2 : instruction.operands.size());
  }
  const bool takes_pointer =
      is_among(op, {Op::OpLoad, Op::OpStore, Op::OpAccessChain, Op::OpInBoundsAccessChain,
                    Op::OpArrayLength, Op::OpCopyObject, Op::OpImageTexelPointer}) ||
      (op >= Op::OpAtomicLoad && op <= Op::OpAtomicXor);
  return instruction.operands.first(op == Op::OpCopyMemory ? 2 : takes_pointer ? 1 : 0);
}

void require_supported(const Program& program) {
  if (!program.unsupported.empty()) {
    fail_unsupported("the shader uses what is not supported: ", join(program.unsupported));
  }
}

} // namespace sennit::import::shader
