#include "vulkan/generate/parameters.hpp"

#include "base/error.hpp"

namespace sennit::vulkan {
namespace {

using enum spv::Op;
using spv::Capability;
using spv::StorageClass;

/// The type of an element that lies in a storage buffer or among the push constants.
Id stored_type(ModuleWriter& writer, StorageClass storage, ElementType element) {
  const bool in_buffer = storage == StorageClass::StorageBuffer;
  if (element == ElementType::boolean) {
    fail_unsupported("a ", in_buffer ? "buffer" : "push constant",
                     " of bool is not supported on Vulkan");
  }
  if (size_of(element) == 1) {
    writer.require(in_buffer ? Capability::StorageBuffer8BitAccess
                             : Capability::StoragePushConstant8);
  } else if (size_of(element) == 2) {
    writer.require(in_buffer ? Capability::StorageBuffer16BitAccess
                             : Capability::StoragePushConstant16);
  }
  return ScalarWriter(writer).type(element);
}

Id block_type(ModuleWriter& writer, const Words& members, const Words& offsets) {
  const Id block = writer.distinct_type(OpTypeStruct, members);
  writer.decorate(block, spv::Decoration::Block);
  for (Word member = 0; member < members.size(); ++member) {
    writer.set_member_offset(block, member, offsets[member]);
  }
  return block;
}

Id declare_buffer(ModuleWriter& writer, ElementType element, Word binding) {
  const Id array = writer.distinct_type(
      OpTypeRuntimeArray, {stored_type(writer, StorageClass::StorageBuffer, element)});
  writer.decorate(array, spv::Decoration::ArrayStride, {word(size_of(element))});
  const Id buffer = writer.variable(StorageClass::StorageBuffer, block_type(writer, {array}, {0}));
  writer.decorate(buffer, spv::Decoration::DescriptorSet, {0});
  writer.decorate(buffer, spv::Decoration::Binding, {binding});
  return buffer;
}

Id load_invocation_index(ModuleWriter& writer, ElementType element) {
  ensure(is_integer(element), "expected the invocation index to be an integer, got ", element);
  ScalarWriter scalars(writer);
  const Id coordinate = scalars.type(ElementType::u32);
  const Id triple = writer.type(OpTypeVector, {coordinate, 3});
  const Id variable = writer.variable(StorageClass::Input, triple);
  writer.decorate(variable, spv::Decoration::BuiltIn, {word(spv::BuiltIn::GlobalInvocationId)});
  const Id coordinates = writer.compute(OpLoad, triple, {variable});
  const Id x = writer.compute(OpCompositeExtract, coordinate, {coordinates, 0});
  return scalars.convert(x, ElementType::u32, element);
}

Words load_push_constants(ModuleWriter& writer, std::span<const ElementType> elements) {
  if (elements.empty()) {
    return {};
  }
  Words members;
  Words offsets;
  int64_t end = 0;
  for (const ElementType element : elements) {
    const auto size = static_cast<int64_t>(size_of(element));
    members.push_back(stored_type(writer, StorageClass::PushConstant, element));
    offsets.push_back(word(round_up(end, size)));
    end = offsets.back() + size;
  }
  const Id block = block_type(writer, members, offsets);
  const Id loaded =
      writer.compute(OpLoad, block, {writer.variable(StorageClass::PushConstant, block)});
  Words values;
  for (Word member = 0; member < members.size(); ++member) {
    values.push_back(writer.compute(OpCompositeExtract, members[member], {loaded, member}));
  }
  return values;
}

} // namespace

Words declare_parameters(ModuleWriter& writer, const kernel::Function& function) {
  std::vector<ElementType> elements;
  for (const kernel::Value parameter : function.body.parameters) {
    if (!function.type_of(parameter).is_buffer()) {
      elements.push_back(function.type_of(parameter).element);
    }
  }
  ensure(!elements.empty(), "expected a scalar parameter for the invocation index, got none");
  Words scalars = load_push_constants(writer, std::span(elements).subspan(1));
  scalars.insert(scalars.begin(), load_invocation_index(writer, elements.front()));

  Words ids;
  Word binding = 0;
  size_t scalar = 0;
  for (const kernel::Value parameter : function.body.parameters) {
    const kernel::Type type = function.type_of(parameter);
    ids.push_back(type.is_buffer() ? declare_buffer(writer, type.element, binding++)
                                   : scalars[scalar++]);
  }
  return ids;
}

} // namespace sennit::vulkan
