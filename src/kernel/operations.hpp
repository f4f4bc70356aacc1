// The table of operations, which drives the builder, the printer, the parser and the verifier.
#pragma once

#include "kernel/ir.hpp"

#include <optional>
#include <string_view>

namespace sennit::kernel {

enum class OpClass : std::uint8_t {
  constant,
  arithmetic, ///< Lane by lane; operands and result have one type.
  comparison, ///< Lane by lane, with a boolean result.
  select,
  conversion,
  cross_lane, ///< Makes vectors, or moves data between their lanes.
  allocation,
  read,
  write,           ///< Has an effect and no result.
  update,          ///< Has an effect and a result.
  synchronization, ///< Orders accesses, and has no result.
  collective,      ///< Combines values of several invocations.
  matrix,          ///< Makes or uses a cooperative matrix.
  structured,
  phi,
  terminator,
};

/// The element types that an operation accepts. f16 and bf16 are only in `any`.
enum class Domain : std::uint8_t {
  any,
  numbers,
  integers,
  floats,
  bits,      ///< Integers and booleans.
  equatable, ///< Numbers and booleans.
};

struct OpDescription {
  static constexpr size_t unlimited = std::numeric_limits<size_t>::max();

  Op op;
  std::string_view name;
  OpClass op_class;
  size_t least_operands;
  size_t most_operands;
  Domain domain = Domain::any;
};

const OpDescription& describe(Op op);
std::optional<Op> parse_op(std::string_view name);

/// The name of the immediate of an `atomic` or a `subgroup_reduce`, or else nothing.
std::string_view immediate_name(Op op, int64_t immediate);
/// How an `atomic` combines two integers. None for an exchange.
std::optional<Op> combiner_of(Atomic kind);

bool contains(Domain domain, ElementType element);
/// True from `add` to `select`.
bool is_lane_wise(Op op);
/// Whether its first operand is a buffer.
bool is_access(Op op);
/// Whether it, or anything in its regions, does more than give results.
bool has_effect(const Instruction& instruction);
/// Which of the targets of a branch or a switch is taken for this value of its operand.
size_t side_taken(const Instruction& terminator, Scalar operand);
/// The mask of a memory access, or none.
Value mask_of(const Instruction& access);

} // namespace sennit::kernel
