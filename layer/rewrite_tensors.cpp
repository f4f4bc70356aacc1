#include "rewrite_tensors.hpp"

#include "base/error.hpp"
#include "module_editor.hpp"
#include "tensor_records.hpp"

namespace sennit::layer {
namespace {

using spirv::Instruction;
using spv::Capability;
using spv::Decoration;
using spv::Op;

constexpr uint32_t address_member = 0;
constexpr uint32_t first_extent_member = 1;
constexpr uint32_t first_stride_member = first_extent_member + greatest_rank;
constexpr int64_t longest_access = 1 << 12;

/// What follows the coordinates of a read, or the object of a write.
struct AccessOptions {
  /// The memory operands of the load or store, but for its alignment.
  uint32_t mask = 0;
  Words scopes;
  std::optional<Id> outside_value;
};

AccessOptions read_options(std::span<const uint32_t> operands) {
  using Memory = spv::MemoryAccessMask;
  using Tensor = spv::TensorOperandsMask;
  AccessOptions options;
  const auto has = [&](Tensor bit) { return !operands.empty() && (operands[0] & word(bit)) != 0; };
  size_t next = 1;
  if (has(Tensor::OutOfBoundsValueARM)) {
    options.outside_value = operands[next++];
  }
  for (const auto& [from, to] :
       {std::pair(Tensor::NontemporalARM, Memory::Nontemporal),
        std::pair(Tensor::MakeElementAvailableARM, Memory::MakePointerAvailable),
        std::pair(Tensor::MakeElementVisibleARM, Memory::MakePointerVisible),
        std::pair(Tensor::NonPrivateElementARM, Memory::NonPrivatePointer)}) {
    options.mask |= has(from) ? word(to) : 0;
  }
  for (; next < operands.size(); ++next) {
    options.scopes.push_back(operands[next]);
  }
  return options;
}

class TensorRewriter {
public:
  TensorRewriter(const Words& words, const spirv::Specialization& specialization)
      : module_(words), constants_(module_, specialization),
        editor_(module_, std::span(words).first(5)) {}

  Words rewrite() && {
    editor_.require(Capability::PhysicalStorageBufferAddresses);
    editor_.require("SPV_KHR_physical_storage_buffer");
    editor_.require("SPV_KHR_storage_buffer_storage_class");
    for (const Instruction& instruction : module_.instructions()) {
      editor_.move_to(instruction);
      if (!replace(instruction)) {
        editor_.write(instruction);
      }
    }
    return editor_.finish();
  }

private:
  /// An element of a tensor.
  struct Place {
    Id address;
    Id index;
    Id is_inside;
  };

  /// Returns false if the instruction stays.
  bool replace(const Instruction& it) {
    constexpr uint32_t storage_buffer = word(spv::StorageClass::StorageBuffer);
    switch (it.op) {
    case Op::OpCapability:
      return replace_capability(Capability{it.operand(0)});
    case Op::OpExtension:
      return it.string(0) == "SPV_ARM_tensors";
    case Op::OpMemoryModel:
      editor_.write(it.op, {word(spv::AddressingModel::PhysicalStorageBuffer64), it.operand(1)});
      return true;
    case Op::OpDecorate:
      // The record is read even where the tensor is not.
      return Decoration{it.operand(1)} == Decoration::NonReadable &&
             leads_to_tensor(module_.definition(it.operand(0)).type);
    case Op::OpTypeTensorARM:
      declare_record(it.result);
      return true;
    case Op::OpTypePointer:
      if (leads_to_tensor(it.result)) {
        editor_.write(it.op, {it.result, storage_buffer, it.operand(1)});
      }
      return leads_to_tensor(it.result);
    case Op::OpVariable:
      if (leads_to_tensor(it.type)) {
        editor_.write(it.op, {it.type, it.result, storage_buffer});
      }
      return leads_to_tensor(it.type);
    case Op::OpFunctionParameter:
      if (leads_to_tensor(it.type)) {
        editor_.require(Capability::VariablePointersStorageBuffer);
        editor_.require("SPV_KHR_variable_pointers");
      }
      return false;
    case Op::OpTensorQuerySizeARM:
      write_query(it);
      return true;
    case Op::OpTensorReadARM:
      write_read(it);
      return true;
    case Op::OpTensorWriteARM:
      write_write(it);
      return true;
    default:
      return false;
    }
  }

  bool replace_capability(Capability capability) {
    if (capability == Capability::StorageTensorArrayDynamicIndexingARM) {
      editor_.require(Capability::StorageBufferArrayDynamicIndexing);
      editor_.require(Capability::Shader);
      return true;
    }
    if (capability == Capability::StorageTensorArrayNonUniformIndexingARM) {
      editor_.require(Capability::StorageBufferArrayNonUniformIndexing);
      editor_.require("SPV_EXT_descriptor_indexing");
      return true;
    }
    return capability == Capability::TensorsARM;
  }

  /// Through any pointer and arrays. `type` may be 0.
  bool leads_to_tensor(Id type) const {
    if (type == 0) {
      return false;
    }
    const Instruction* definition = &module_.definition(type);
    if (definition->op == Op::OpTypePointer) {
      definition = &module_.definition(definition->operand(1));
    }
    while (definition->op == Op::OpTypeArray || definition->op == Op::OpTypeRuntimeArray) {
      definition = &module_.definition(definition->operand(0));
    }
    return definition->op == Op::OpTypeTensorARM;
  }

  Id boolean() { return editor_.type(Op::OpTypeBool, {}); }
  Id u32() { return editor_.type(Op::OpTypeInt, {32, 0}); }
  /// Two words, so that no shader needs 64-bit integers for it.
  Id address_type() { return editor_.type(Op::OpTypeVector, {u32(), 2}); }
  const Instruction& type_of(Id value) const {
    return module_.definition(module_.definition(value).type);
  }

  void declare_record(Id type) {
    Words operands{type, address_type()};
    operands.insert(operands.end(), 2 * greatest_rank, u32());
    editor_.write(Op::OpTypeStruct, operands);
    editor_.decorate(type, Decoration::Block);
    for (uint32_t member = 0; member < first_stride_member + greatest_rank; ++member) {
      const size_t offset =
          member == address_member
              ? offsetof(TensorRecord, address)
              : offsetof(TensorRecord, extents) + (member - first_extent_member) * sizeof(uint32_t);
      editor_.decorate_member(type, member, Decoration::Offset, {static_cast<uint32_t>(offset)});
      editor_.decorate_member(type, member, Decoration::NonWritable);
    }
  }

  uint32_t rank_of(Id tensor) const {
    const int64_t rank = constants_.scalar(type_of(tensor).operand(1)).to_integer();
    require(rank >= 1 && rank <= greatest_rank, "a tensor has the rank ", rank, ", expected 1 to ",
            greatest_rank);
    return rank;
  }

  /// Absent for a scalar.
  std::optional<uint32_t> length_of(const Instruction& type) const {
    if (type.op != Op::OpTypeArray) {
      return std::nullopt;
    }
    const int64_t length = constants_.scalar(type.operand(1)).to_integer();
    require(length >= 1 && length <= longest_access, "an access to ", length,
            " elements of a tensor, expected 1 to ", longest_access);
    return length;
  }

  Id member(Id tensor, uint32_t index) {
    return editor_.compute(Op::OpCompositeExtract, u32(), {tensor, index});
  }
  Id both(Id a, Id b) { return editor_.compute(Op::OpLogicalAnd, boolean(), {a, b}); }

  void write_query(const Instruction& query) {
    const Id tensor = query.operand(0);
    const int64_t axis = constants_.scalar(query.operand(1)).to_integer();
    require(axis >= 0 && axis < rank_of(tensor), "a tensor has no dimension ", axis);
    const bool has_32_bits = module_.definition(query.type).operand(0) == 32;
    const Op conversion = query.type == u32() ? Op::OpCopyObject
                          : has_32_bits       ? Op::OpBitcast
                                              : Op::OpSConvert;
    editor_.write(conversion,
                  {query.type, query.result, member(tensor, first_extent_member + axis)});
  }

  /// In 32 bits. One that does not fit them becomes one that is out of bounds.
  Id read_coordinate(Id coordinates, uint32_t axis) {
    const Instruction& type = module_.definition(type_of(coordinates).operand(0));
    const Id value = editor_.compute(Op::OpCompositeExtract, type.result, {coordinates, axis});
    const uint32_t bits = type.operand(0);
    if (bits == 32) {
      return value;
    }
    const bool is_signed = type.operand(1) != 0;
    const Id narrow = editor_.compute(is_signed ? Op::OpSConvert : Op::OpUConvert, u32(), {value});
    if (bits < 32) {
      return narrow;
    }
    const Id wide = editor_.compute(Op::OpSConvert, type.result, {narrow});
    const Id fits = editor_.compute(Op::OpIEqual, boolean(), {wide, value});
    return editor_.compute(Op::OpSelect, u32(), {fits, narrow, editor_.constant(1U << 31)});
  }

  Place advanced(Place place, Id tensor, uint32_t axis, Id coordinate) {
    const Id extent = member(tensor, first_extent_member + axis);
    const Id stride = member(tensor, first_stride_member + axis);
    const Id step = editor_.compute(Op::OpIMul, u32(), {coordinate, stride});
    const Id is_inside = editor_.compute(Op::OpULessThan, boolean(), {coordinate, extent});
    return {place.address, editor_.compute(Op::OpIAdd, u32(), {place.index, step}),
            place.is_inside != 0 ? both(place.is_inside, is_inside) : is_inside};
  }

  /// The places of `count` elements in a row along the last axis.
  std::vector<Place> locate(Id tensor, Id coordinates, uint32_t count) {
    const uint32_t last = rank_of(tensor) - 1;
    Place row{editor_.compute(Op::OpCompositeExtract, address_type(), {tensor, address_member}),
              editor_.constant(0), 0};
    for (uint32_t axis = 0; axis < last; ++axis) {
      row = advanced(row, tensor, axis, read_coordinate(coordinates, axis));
    }
    const Id first = read_coordinate(coordinates, last);
    std::vector<Place> places;
    for (uint32_t i = 0; i < count; ++i) {
      const Id coordinate = editor_.compute(Op::OpIAdd, u32(), {first, editor_.constant(i)});
      places.push_back(advanced(row, tensor, last, coordinate));
    }
    return places;
  }

  void write_read(const Instruction& read) {
    const Id element = type_of(read.operand(0)).operand(0);
    const AccessOptions options = read_options(read.operands.subspan(2));
    const Id function = accessor(Op::OpLoad, element, options);
    const Id outside = options.outside_value ? *options.outside_value : editor_.null(element);
    const std::optional<uint32_t> length = length_of(module_.definition(read.type));
    Words result{read.type, read.result};
    for (const Place& place : locate(read.operand(0), read.operand(1), length.value_or(1))) {
      result.push_back(call(function, element, place, outside));
    }
    editor_.write(length ? Op::OpCompositeConstruct : Op::OpCopyObject, result);
  }

  void write_write(const Instruction& write) {
    const Id element = type_of(write.operand(0)).operand(0);
    const Id function = accessor(Op::OpStore, element, read_options(write.operands.subspan(3)));
    const Id object = write.operand(2);
    const std::optional<uint32_t> length = length_of(type_of(object));
    uint32_t next = 0;
    for (const Place& place : locate(write.operand(0), write.operand(1), length.value_or(1))) {
      call(function, element, place,
           length ? editor_.compute(Op::OpCompositeExtract, element, {object, next++}) : object);
    }
  }

  Id call(Id function, Id element, const Place& place, Id value) {
    return editor_.compute(Op::OpFunctionCall, element,
                           {function, place.address, place.index, place.is_inside, value});
  }

  /// The function of a place and a value that loads or stores if the place is inside. It returns
  /// what it loaded, or else the value. Branching in a function leaves the caller's blocks whole.
  Id accessor(Op access, Id element, const AccessOptions& options) {
    Id& function = accessors_[{access, element, options.mask, options.scopes}];
    if (function == 0) {
      editor_.add_function([&] { function = write_accessor(access, element, options); });
    }
    return function;
  }

  Id write_accessor(Op access, Id element, const AccessOptions& options) {
    const Id signature =
        editor_.type(Op::OpTypeFunction, {element, address_type(), u32(), boolean(), element});
    const Id function = editor_.compute(Op::OpFunction, element,
                                        {word(spv::FunctionControlMask::Inline), signature});
    const auto parameter = [&](Id type) {
      return editor_.compute(Op::OpFunctionParameter, type, {});
    };
    const Place place{parameter(address_type()), parameter(u32()), parameter(boolean())};
    const Id value = parameter(element);
    const Id inside = editor_.new_id();
    const Id outside = editor_.new_id();
    editor_.write(Op::OpLabel, {editor_.new_id()});
    editor_.write(Op::OpSelectionMerge, {outside, 0});
    editor_.write(Op::OpBranchConditional, {place.is_inside, inside, outside});
    editor_.write(Op::OpLabel, {inside});
    editor_.write(Op::OpReturnValue, {write_access(access, element, options, place, value)});
    editor_.write(Op::OpLabel, {outside});
    editor_.write(Op::OpReturnValue, {value});
    editor_.write(Op::OpFunctionEnd, {});
    return function;
  }

  Id write_access(Op access, Id element, const AccessOptions& options, const Place& place,
                  Id value) {
    const std::optional<ElementType> known = spirv::find_element_type(module_.definition(element));
    require(known.has_value(), "no tensor format has the elements that the shader accesses");
    const ElementType type = *known;
    const bool is_boolean = type == ElementType::boolean;
    const Id stored = is_boolean ? editor_.type(Op::OpTypeInt, {8, 0}) : element;
    const auto bytes = static_cast<uint32_t>(size_of(type));
    require_access_to(type);
    const auto with_options = [&](Words operands) {
      operands.insert(operands.end(), {options.mask | word(spv::MemoryAccessMask::Aligned), bytes});
      operands.insert(operands.end(), options.scopes.begin(), options.scopes.end());
      return operands;
    };
    const Id pointer = point_to(place, stored, bytes);
    if (access == Op::OpLoad) {
      const Id loaded = editor_.compute(access, stored, with_options({pointer}));
      return is_boolean ? editor_.compute(Op::OpINotEqual, element, {loaded, editor_.null(stored)})
                        : loaded;
    }
    Id object = value;
    if (is_boolean) {
      const Words choice{value, editor_.constant(1), editor_.constant(0)};
      object =
          editor_.compute(Op::OpUConvert, stored, {editor_.compute(Op::OpSelect, u32(), choice)});
    }
    editor_.write(access, with_options({pointer, object}));
    return value;
  }

  Id point_to(const Place& place, Id stored, uint32_t bytes) {
    const auto pointer_to = [&](Id type) {
      return editor_.new_type(Op::OpTypePointer,
                              {word(spv::StorageClass::PhysicalStorageBuffer), type});
    };
    const Id array = editor_.new_type(Op::OpTypeRuntimeArray, {stored});
    const Id block = editor_.new_type(Op::OpTypeStruct, {array});
    editor_.decorate(array, Decoration::ArrayStride, {bytes});
    editor_.decorate(block, Decoration::Block);
    editor_.decorate_member(block, 0, Decoration::Offset, {0});
    const Id base = editor_.compute(Op::OpBitcast, pointer_to(block), {place.address});
    return editor_.compute(Op::OpAccessChain, pointer_to(stored),
                           {base, editor_.constant(0), place.index});
  }

  void require_access_to(ElementType type) {
    if (size_of(type) == 1) {
      editor_.require(Capability::Int8);
      editor_.require(Capability::StorageBuffer8BitAccess);
      editor_.require("SPV_KHR_8bit_storage");
    } else if (size_of(type) == 2) {
      editor_.require(type == ElementType::f16 ? Capability::Float16 : Capability::Int16);
      editor_.require(Capability::StorageBuffer16BitAccess);
      editor_.require("SPV_KHR_16bit_storage");
    }
  }

  spirv::Module module_;
  spirv::Constants constants_;
  ModuleEditor editor_;
  std::map<std::tuple<Op, Id, uint32_t, Words>, Id> accessors_;
};

} // namespace

Words rewrite_tensors(const Words& words, const spirv::Specialization& specialization) {
  Words rewritten = TensorRewriter(words, specialization).rewrite();
  // Drivers do not check what they get.
  try {
    spirv::validate(rewritten);
  } catch (const Error& error) {
    fail_unsupported("the shader uses tensors in a way that cannot be rewritten: ", error.what());
  }
  return rewritten;
}

} // namespace sennit::layer
