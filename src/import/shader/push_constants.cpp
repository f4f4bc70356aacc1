// Lists a shader's push constants, and lays out the numbers that a user gives for them.
#include "base/error.hpp"
#include "import/shader/addresses.hpp"
#include "import/shader/dispatch.hpp"
#include "import/shader/features.hpp"

#include <algorithm>

namespace sennit::import::shader {
namespace {

using spv::Op;

/// Many times any device's limit.
constexpr int64_t most_push_bytes = 1 << 20;

const Type& push_block(const Program& program) {
  static const Type none{.op = Op::OpTypeStruct};
  return program.push_constants != 0 ? program.type_of(program.push_constants).part() : none;
}

/// The members of the push constants that the shader may read.
std::set<uint32_t> used_push_constants(const Program& program, const Type& block) {
  std::set<uint32_t> used;
  for (const auto& [id, routine] : program.routines) {
    for (const BasicBlock& basic_block : routine.blocks) {
      for (const spirv::Instruction& each : basic_block.instructions) {
        const bool is_chain = each.op == Op::OpAccessChain || each.op == Op::OpInBoundsAccessChain;
        if ((!is_chain && each.op != Op::OpLoad) || each.operand(0) != program.push_constants) {
          continue;
        }
        if (is_chain && each.operands.size() > 1) {
          used.insert(program.constants.scalar(each.operand(1)).bits);
          continue;
        }
        for (uint32_t member = 0; member < block.count; ++member) {
          used.insert(member);
        }
        return used;
      }
    }
  }
  return used;
}

void store_numbers(const Place& member, const std::vector<Number>& numbers,
                   std::vector<std::byte>& bytes) {
  const std::vector<Place> places = member.scalars();
  require(numbers.size() == places.size(), "expected ", places.size(), " numbers for ",
          describe(*member.type), ", but got ", numbers.size());
  for (size_t i = 0; i < places.size(); ++i) {
    const Scalar value = spirv::to_scalar(numbers[i], *places[i].type->element);
    require(places[i].offset < most_push_bytes, "its offset is ", places[i].offset);
    bytes.resize(std::max(bytes.size(), places[i].offset + size_of(value.type)));
    value.store(&bytes[places[i].offset], 0);
  }
}

} // namespace

std::vector<ParameterInfo> list_push_constants(const Program& program) {
  const Type& block = push_block(program);
  std::vector<ParameterInfo> members;
  for (uint32_t member = 0; member < block.count; ++member) {
    members.push_back(
        {program.module.member_name(block.id, member), member, describe(block.part(member))});
  }
  return members;
}

std::vector<std::byte>
encode_push_constants(const Program& program,
                      const std::map<std::string, std::vector<Number>>& values) {
  require_supported(program);
  const Type& block = push_block(program);
  std::vector<std::string> names;
  std::ranges::transform(list_push_constants(program), std::back_inserter(names),
                         &ParameterInfo::name);
  std::set<uint32_t> unset = used_push_constants(program, block);
  std::vector<std::byte> bytes;
  for (size_t i = 0; i < program.resources.size(); ++i) {
    if (const std::optional<uint32_t> member = program.resources[i].push_member) {
      store_numbers(Place{&block, true}.part(*member), {address_of(i)}, bytes);
      unset.erase(*member);
    }
  }
  for (const auto& [name, numbers] : values) {
    uint32_t member = 0;
    while (member < names.size() && name != names[member] && name != text(member)) {
      ++member;
    }
    require(member < names.size(), "the push constant '", name, "' is unknown: the shader has ",
            names.empty() ? "none" : join(names));
    if (!numbers.empty()) {
      with_context(text("push constant '", name, "'"),
                   [&] { store_numbers(Place{&block, true}.part(member), numbers, bytes); });
    }
    unset.erase(member);
  }
  std::vector<std::string> missing;
  for (const uint32_t member : unset) {
    missing.push_back(names.at(member));
  }
  require(missing.empty(), "the shader needs values for the push constants ", join(missing),
          " (--push NAME=VALUE)");
  return bytes;
}

} // namespace sennit::import::shader
