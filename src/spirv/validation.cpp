// The validator's time is exponential in the nesting of types, and up to cubic in the number of
// blocks. So types are limited first, and only a module too small to take long is validated here.
#include "spirv/validation.hpp"

#include "base/limits.hpp"
#include "spirv/isolated.hpp"

#include <spirv/unified1/spirv.hpp11>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace sennit::spirv {
namespace {

using spv::Op;
using Operands = std::span<const std::uint32_t>;

constexpr std::size_t most_words_in_process = 1 << 15;
constexpr std::size_t most_blocks_in_process = 1 << 9;

/// A type as the tree that a recursive walk sees.
struct Tree {
  std::int64_t depth = 0;
  std::int64_t parts = 0;
};

/// The types that a type is made of. Its operands start with its own id.
Operands parts_of(Op op, Operands operands) {
  const auto from = [&](std::size_t first, std::size_t count) {
    const Operands rest = operands.subspan(std::min(first, operands.size()));
    return rest.first(std::min(count, rest.size()));
  };
  switch (op) {
  case Op::OpTypeStruct:
  case Op::OpTypeFunction:
    return from(1, SIZE_MAX);
  case Op::OpTypeGraphARM:
  case Op::OpTypePointer:
    return from(2, SIZE_MAX);
  case Op::OpTypeArray:
  case Op::OpTypeCooperativeMatrixKHR:
  case Op::OpTypeCooperativeMatrixNV:
  case Op::OpTypeCooperativeVectorNV:
  case Op::OpTypeImage:
  case Op::OpTypeMatrix:
  case Op::OpTypeNodePayloadArrayAMDX:
  case Op::OpTypeRuntimeArray:
  case Op::OpTypeSampledImage:
  case Op::OpTypeTensorARM:
  case Op::OpTypeVector:
    return from(1, 1);
  default:
    return {};
  }
}

class TypeLimits {
public:
  void add(Op op, Operands operands) {
    if (op == Op::OpTypeForwardPointer && !operands.empty()) {
      forward_.insert(operands[0]);
    }
    Tree tree;
    for (const std::uint32_t id : parts_of(op, operands)) {
      const Tree& part = trees_[id];
      tree = {std::max(tree.depth, part.depth + 1), tree.parts + part.parts + 1};
    }
    if (tree.parts == 0) {
      return;
    }
    limits::nested_types.check(tree.depth);
    limits::type_parts.check(tree.parts);
    if (!forward_.contains(operands[0])) {
      trees_[operands[0]] = tree;
    }
  }

private:
  std::unordered_map<std::uint32_t, Tree> trees_;
  /// Pointers that may close a cycle, and that no walk therefore follows.
  std::unordered_set<std::uint32_t> forward_;
};

} // namespace

void validate_within_limits(const Words& words) {
  TypeLimits types;
  std::size_t blocks = 0;
  for_each_instruction(words, [&](std::uint32_t opcode, Operands operands) {
    types.add(Op{opcode}, operands);
    blocks += Op{opcode} == Op::OpLabel ? 1 : 0;
  });
  if (words.size() <= most_words_in_process && blocks <= most_blocks_in_process) {
    validate(words);
  } else {
    run_isolated(job::validate,
                 {reinterpret_cast<const char*>(words.data()), std::span(words).size_bytes()});
  }
}

} // namespace sennit::spirv
