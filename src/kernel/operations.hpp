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
  write,      ///< Has an effect and no result.
  update,     ///< Has an effect and a result.
  collective, ///< Involves other invocations.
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

bool contains(Domain domain, ElementType element);
/// True from `add` to `select`.
bool is_lane_wise(Op op);
/// The mask of a load, store, gather or scatter, or none.
Value mask_of(const Instruction& access);

} // namespace sennit::kernel
