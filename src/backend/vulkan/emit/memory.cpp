#include "backend/vulkan/emit/memory.hpp"

#include "base/error.hpp"
#include "base/lists.hpp"

#include <array>
#include <bit>
#include <numeric>

namespace sennit::vulkan {
namespace {

using kernel::Atomic;
using kernel::Op;
using spv::Capability;
using spv::Decoration;
using spv::StorageClass;
using enum spv::Op;
using enum ElementType;

Id block_type(ModuleWriter& writer, const Ids& members) {
  const Id block = writer.distinct_type(OpTypeStruct, fields(members));
  writer.decorate(block, Decoration::Block);
  for (Word member = 0; member < members.size(); ++member) {
    writer.set_member_offset(block, member, member * word_bytes);
  }
  return block;
}

spv::Op atomic_instruction(Atomic kind, bool has_sign) {
  const std::array instructions{OpAtomicExchange,
                                OpAtomicIAdd,
                                has_sign ? OpAtomicSMin : OpAtomicUMin,
                                has_sign ? OpAtomicSMax : OpAtomicUMax,
                                OpAtomicAnd,
                                OpAtomicOr,
                                OpAtomicXor};
  return instructions.at(static_cast<size_t>(kind));
}

} // namespace

MemoryWriter::MemoryWriter(ModuleWriter& writer, ScalarWriter& scalars,
                           const kernel::Function& function, const Facts& facts,
                           const ShaderLayout& layout, const Target& target)
    : writer_(writer), scalars_(scalars), function_(function), facts_(facts), layout_(layout),
      prefers_64_bits_(target.is_cpu && target.has_i64),
      has_byte_access_(target.has_i8 && target.has_8_bit_storage),
      push_constants_(
          writer.variable(StorageClass::PushConstant,
                          block_type(writer, Ids(layout.push_words, scalars.type(u32))))) {
  auto next = layout.buffers.begin();
  for (const kernel::Value parameter : function.body.parameters) {
    if (!function.type_of(parameter).is_buffer()) {
      continue;
    }
    const BufferLayout& buffer = *next++;
    buffers_[parameter.id] = {.element = function.type_of(parameter).element,
                              .layout = &buffer,
                              .offset = buffer.push_word ? push_constant(*buffer.push_word)
                                                         : scalars.word(buffer.offset)};
  }
}

Id MemoryWriter::built_in(spv::BuiltIn name, size_t lanes) {
  const Id type = scalars_.type(u32, lanes);
  const Id variable = writer_.variable(StorageClass::Input, type);
  writer_.decorate(variable, Decoration::BuiltIn, {name});
  if (lanes == 1) {
    writer_.require(variable, Capability::GroupNonUniform);
  }
  return scalars_.split(writer_.compute(OpLoad, type, {variable}), u32, lanes)[0];
}

Id MemoryWriter::push_constant(Word word) {
  const Id type = scalars_.type(u32);
  const Id member =
      writer_.compute(OpAccessChain, writer_.pointer_type(StorageClass::PushConstant, type),
                      {push_constants_, scalars_.word(word)});
  return writer_.compute(OpLoad, type, {member});
}

Id MemoryWriter::coordinate(Coordinate which) {
  switch (which) {
  case Coordinate::group:
    return scalars_.apply(Op::add, u32, {built_in(spv::BuiltIn::WorkgroupId, 3), push_constant(0)});
  case Coordinate::invocation:
    return built_in(spv::BuiltIn::LocalInvocationId, 3);
  case Coordinate::subgroup:
    return built_in(spv::BuiltIn::SubgroupId, 1);
  case Coordinate::subgroups:
    return built_in(spv::BuiltIn::NumSubgroups, 1);
  case Coordinate::subgroup_lane:
    break;
  }
  return built_in(spv::BuiltIn::SubgroupLocalInvocationId, 1);
}

void MemoryWriter::allocate(const kernel::Instruction& allocation) {
  const kernel::Value value = allocation.results[0];
  const kernel::Type type = function_.type_of(value);
  const StorageClass storage = type.space == kernel::AddressSpace::workgroup
                                   ? StorageClass::Workgroup
                                   : StorageClass::Private;
  // Arrays cannot be seen under several types, as buffers can.
  const size_t lanes =
      facts_.is_accessed_in_fours(value) && !scalars_.is_paired(type.element) ? 4 : 1;
  const Id array = writer_.type(
      OpTypeArray,
      {scalars_.type(type.element, lanes),
       scalars_.word(std::max<int64_t>(1, divide_up(allocation.immediates[0], lanes)))});
  buffers_[value.id] = {.storage = storage,
                        .element = type.element,
                        .array = writer_.variable(storage, array),
                        .lanes = lanes};
}

Id MemoryWriter::storage_variable(const BufferLayout& layout, const Unit& unit) {
  const Id type = scalars_.type(unit.element, unit.lanes);
  Id& variable = variables_[{layout.binding, type}];
  if (variable) {
    return variable;
  }
  const size_t bytes = size_of(unit.element) * unit.lanes;
  const Id array = writer_.distinct_type(OpTypeRuntimeArray, {type});
  writer_.decorate(array, Decoration::ArrayStride, {bytes});
  variable = writer_.variable(StorageClass::StorageBuffer, block_type(writer_, {array}));
  writer_.decorate(variable, Decoration::DescriptorSet, {0});
  writer_.decorate(variable, Decoration::Binding, {layout.binding});
  if (!layout.is_written) {
    writer_.decorate(variable, Decoration::NonWritable);
  } else if (layout_.shares_buffers) {
    writer_.decorate(variable, Decoration::Aliased);
    if (layout_.is_coherent || facts_.synchronizes()) {
      writer_.decorate(variable, Decoration::Coherent);
    }
  }
  if (bytes < word_bytes) {
    writer_.require(variable, bytes == 1 ? Capability::StorageBuffer8BitAccess
                                         : Capability::StorageBuffer16BitAccess);
  }
  return variable;
}

MemoryWriter::Unit MemoryWriter::widest_unit(const Address& address, size_t lanes) const {
  const Buffer& buffer = buffers_.at(address.buffer.id);
  if (buffer.layout == nullptr) {
    return {buffer.element, buffer.lanes, buffer.lanes};
  }
  const auto size = static_cast<int64_t>(size_of(buffer.element));
  const int64_t aligned =
      std::gcd(std::gcd(address.multiple, address.displacement) * size, buffer.layout->alignment);
  const size_t bytes = std::min<size_t>(aligned, std::bit_floor(lanes) * size);
  if (bytes < word_bytes || bytes <= size_of(buffer.element) ||
      scalars_.is_paired(buffer.element)) {
    return {buffer.element};
  }
  // Narrow elements go as words, which many drivers would otherwise move one by one.
  ElementType element = size < word_bytes ? u32 : buffer.element;
  if (prefers_64_bits_ && bytes >= size_of(u64)) {
    element = u64;
  }
  return {element, bytes / size_of(element), bytes / size};
}

Id MemoryWriter::pointer(const Address& address, const Unit& unit) {
  const Buffer& buffer = buffers_.at(address.buffer.id);
  const auto divided = [&](Id number, size_t divisor) {
    return divisor == 1 ? number
                        : scalars_.apply(Op::shift_right, i32,
                                         {number, scalars_.word(std::countr_zero(divisor))});
  };
  const auto plus = [&](Id a, Id b) {
    return b == scalars_.word(0) ? a : scalars_.apply(Op::add, i32, {a, b});
  };
  Id index = divided(address.variable, unit.covered);
  Fields chain{buffer.array};
  if (buffer.layout != nullptr) {
    index = plus(index, divided(buffer.offset, unit.covered * size_of(buffer.element)));
    chain = {storage_variable(*buffer.layout, unit), scalars_.word(0)};
  }
  chain.emplace_back(
      plus(index, scalars_.word(address.displacement / static_cast<int64_t>(unit.covered))));
  const Id pointee = scalars_.type(unit.element, unit.lanes);
  return writer_.compute(OpAccessChain, writer_.pointer_type(buffer.storage, pointee), chain);
}

Fields MemoryWriter::access_operands(const Address& address) const {
  // Cooperative matrices bring Vulkan's memory model, in which an access is private by default.
  const bool is_shared = buffers_.at(address.buffer.id).storage == StorageClass::Workgroup;
  return is_shared && facts_.has_matrices() ? Fields{spv::MemoryAccessMask::NonPrivatePointer}
                                            : Fields{};
}

MatrixPlace MemoryWriter::place_of_matrix(const Address& address, int64_t pitch) {
  const Unit unit = widest_unit(address, 1);
  return {pointer(address, unit), scalars_.word(pitch / static_cast<int64_t>(unit.covered))};
}

bool MemoryWriter::goes_by_words(const Address& address) const {
  const Buffer& buffer = buffers_.at(address.buffer.id);
  return !has_byte_access_ && buffer.layout != nullptr && size_of(buffer.element) == 1;
}

std::pair<Id, Id> MemoryWriter::locate_byte(const Address& address) {
  const Buffer& buffer = buffers_.at(address.buffer.id);
  const auto with = [&](Op op, Id a, int64_t b) {
    return scalars_.apply(op, u32, {a, scalars_.word(b)});
  };
  const Id byte = with(Op::add, scalars_.apply(Op::add, u32, {address.variable, buffer.offset}),
                       address.displacement);
  const Id word = writer_.compute(
      OpAccessChain, writer_.pointer_type(buffer.storage, scalars_.type(u32)),
      {storage_variable(*buffer.layout, {u32}), scalars_.word(0), with(Op::shift_right, byte, 2)});
  return {word, with(Op::shift_left, with(Op::bit_and, byte, 3), 3)};
}

Id MemoryWriter::load_byte(const Address& address) {
  const auto [word, shift] = locate_byte(address);
  const Id loaded = writer_.compute(OpLoad, scalars_.type(u32), {word});
  return scalars_.convert(scalars_.apply(Op::shift_right, u32, {loaded, shift}), u32, u8);
}

void MemoryWriter::store_byte(const Address& address, Id byte) {
  // Other invocations may be storing the other bytes of the word.
  const auto [word, shift] = locate_byte(address);
  const auto change = [&](spv::Op op, Id bits) {
    const Id scope = scalars_.word(static_cast<Word>(spv::Scope::Device));
    writer_.keep(writer_.compute(op, scalars_.type(u32), {word, scope, scalars_.word(0), bits}));
  };
  const Id mask = scalars_.apply(Op::shift_left, u32, {scalars_.word(UINT8_MAX), shift});
  change(OpAtomicAnd, scalars_.apply(Op::bit_not, u32, {mask}));
  change(OpAtomicOr, scalars_.apply(Op::shift_left, u32, {scalars_.convert(byte, u8, u32), shift}));
}

Ids MemoryWriter::load(Address address, size_t lanes) {
  const ElementType element = buffers_.at(address.buffer.id).element;
  Ids result;
  while (result.size() < lanes) {
    const Unit unit = widest_unit(address, lanes - result.size());
    if (unit.covered == 1 && goes_by_words(address)) {
      result.push_back(load_byte(address));
      ++address.displacement;
      continue;
    }
    const Id loaded =
        writer_.compute(OpLoad, scalars_.type(unit.element, unit.lanes),
                        joined<Fields>({pointer(address, unit)}, access_operands(address)));
    const Ids part = scalars_.reinterpret(scalars_.split(loaded, unit.element, unit.lanes),
                                          unit.element, element);
    result.insert(result.end(), part.begin(), part.end());
    address.displacement += std::ssize(part);
  }
  return result;
}

void MemoryWriter::store(Address address, const Ids& lanes) {
  const ElementType element = buffers_.at(address.buffer.id).element;
  for (auto next = lanes.begin(); next != lanes.end();) {
    const Unit unit = widest_unit(address, lanes.end() - next);
    if (unit.covered == 1 && goes_by_words(address)) {
      store_byte(address, *next++);
      ++address.displacement;
      continue;
    }
    const Ids part = scalars_.reinterpret({next, next + unit.covered}, element, unit.element);
    writer_.execute(OpStore,
                    joined<Fields>({pointer(address, unit), scalars_.join(part, unit.element)},
                                   access_operands(address)));
    next += unit.covered;
    address.displacement += unit.covered;
  }
}

Id MemoryWriter::update(spv::Op op, const Address& address, const Ids& operands) {
  const Buffer& buffer = buffers_.at(address.buffer.id);
  if (size_of(buffer.element) != word_bytes || buffer.storage == StorageClass::Private) {
    fail_unsupported("on Vulkan, atomics are supported only on 32-bit integers in buffers and in "
                     "shared memory");
  }
  const spv::Scope scope = buffer.layout != nullptr ? spv::Scope::Device : spv::Scope::Workgroup;
  const Id relaxed = scalars_.word(0);
  const Fields front{pointer(address, {buffer.element}), scalars_.word(static_cast<Word>(scope)),
                     relaxed};
  return writer_.keep(writer_.compute(op, scalars_.type(u32), fields(operands, front)));
}

Id MemoryWriter::atomic(const Address& address, Atomic kind, Id value) {
  const bool has_sign = is_signed(buffers_.at(address.buffer.id).element);
  return update(atomic_instruction(kind, has_sign), address, {value});
}

Id MemoryWriter::compare_exchange(const Address& address, Id expected, Id value) {
  const Id relaxed_if_unequal = scalars_.word(0);
  return update(OpAtomicCompareExchange, address, {relaxed_if_unequal, value, expected});
}

Id MemoryWriter::semantics() {
  using Semantics = spv::MemorySemanticsMask;
  return scalars_.word(static_cast<Word>(
      Semantics::AcquireRelease | Semantics::WorkgroupMemory |
      (layout_.shares_buffers ? Semantics::UniformMemory : Semantics{}) |
      (facts_.has_matrices() ? Semantics::MakeAvailable | Semantics::MakeVisible : Semantics{})));
}

void MemoryWriter::barrier(spv::Scope scope) {
  const Id among = scalars_.word(static_cast<Word>(scope));
  writer_.execute(OpControlBarrier, {among, among, semantics()});
}

void MemoryWriter::fence(spv::Scope scope) {
  writer_.execute(OpMemoryBarrier, {scalars_.word(static_cast<Word>(scope)), semantics()});
}

} // namespace sennit::vulkan
