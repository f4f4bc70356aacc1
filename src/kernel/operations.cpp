#include "kernel/operations.hpp"

#include "kernel/checked_load.hpp"

#include <algorithm>
#include <array>

namespace sennit::kernel {
namespace {

constexpr size_t unlimited = OpDescription::unlimited;

constexpr auto descriptions = std::to_array<OpDescription>({
    {Op::constant, "constant", OpClass::constant, 0, 0},
    {Op::add, "add", OpClass::arithmetic, 2, 2, Domain::numbers},
    {Op::subtract, "subtract", OpClass::arithmetic, 2, 2, Domain::numbers},
    {Op::multiply, "multiply", OpClass::arithmetic, 2, 2, Domain::numbers},
    {Op::divide, "divide", OpClass::arithmetic, 2, 2, Domain::numbers},
    {Op::remainder, "remainder", OpClass::arithmetic, 2, 2, Domain::integers},
    {Op::minimum, "minimum", OpClass::arithmetic, 2, 2, Domain::numbers},
    {Op::maximum, "maximum", OpClass::arithmetic, 2, 2, Domain::numbers},
    {Op::bit_and, "bit_and", OpClass::arithmetic, 2, 2, Domain::bits},
    {Op::bit_or, "bit_or", OpClass::arithmetic, 2, 2, Domain::bits},
    {Op::bit_xor, "bit_xor", OpClass::arithmetic, 2, 2, Domain::bits},
    {Op::shift_left, "shift_left", OpClass::arithmetic, 2, 2, Domain::integers},
    {Op::shift_right, "shift_right", OpClass::arithmetic, 2, 2, Domain::integers},
    {Op::multiply_add, "multiply_add", OpClass::arithmetic, 3, 3, Domain::floats},
    {Op::exact_multiply_add, "exact_multiply_add", OpClass::arithmetic, 3, 3, Domain::floats},
    {Op::negate, "negate", OpClass::arithmetic, 1, 1, Domain::numbers},
    {Op::absolute, "absolute", OpClass::arithmetic, 1, 1, Domain::numbers},
    {Op::bit_not, "bit_not", OpClass::arithmetic, 1, 1, Domain::bits},
    {Op::square_root, "square_root", OpClass::arithmetic, 1, 1, Domain::floats},
    {Op::floor, "floor", OpClass::arithmetic, 1, 1, Domain::floats},
    {Op::ceiling, "ceiling", OpClass::arithmetic, 1, 1, Domain::floats},
    {Op::round_even, "round_even", OpClass::arithmetic, 1, 1, Domain::floats},
    {Op::equal, "equal", OpClass::comparison, 2, 2, Domain::equatable},
    {Op::not_equal, "not_equal", OpClass::comparison, 2, 2, Domain::equatable},
    {Op::less, "less", OpClass::comparison, 2, 2, Domain::numbers},
    {Op::less_equal, "less_equal", OpClass::comparison, 2, 2, Domain::numbers},
    {Op::select, "select", OpClass::select, 3, 3},
    {Op::convert, "convert", OpClass::conversion, 1, 1},
    {Op::bit_cast, "bit_cast", OpClass::conversion, 1, 1},
    {Op::lookup, "lookup", OpClass::conversion, 1, 1},
    {Op::splat, "splat", OpClass::cross_lane, 1, 1},
    {Op::lane_index, "lane_index", OpClass::cross_lane, 0, 0},
    {Op::shuffle, "shuffle", OpClass::cross_lane, 2, 2},
    {Op::extract, "extract", OpClass::cross_lane, 1, 1},
    {Op::any, "any", OpClass::cross_lane, 1, 1},
    {Op::first_true, "first_true", OpClass::cross_lane, 1, 1},
    {Op::true_bits, "true_bits", OpClass::cross_lane, 1, 1},
    {Op::pick, "pick", OpClass::cross_lane, 2, 2},
    {Op::dot, "dot", OpClass::cross_lane, 3, 3},
    {Op::saturating_dot, "saturating_dot", OpClass::cross_lane, 2, 2},
    {Op::allocate, "allocate", OpClass::allocation, 0, 0},
    {Op::load, "load", OpClass::read, 2, 3},
    {Op::store, "store", OpClass::write, 3, 4},
    {Op::gather, "gather", OpClass::read, 2, 3},
    {Op::scatter, "scatter", OpClass::write, 3, 4},
    {Op::prefetch, "prefetch", OpClass::write, 2, 2},
    {Op::atomic, "atomic", OpClass::update, 3, 4},
    {Op::compare_exchange, "compare_exchange", OpClass::update, 4, 5},
    {Op::barrier, "barrier", OpClass::synchronization, 0, 0},
    {Op::workgroup_fence, "workgroup_fence", OpClass::synchronization, 0, 0},
    {Op::device_fence, "device_fence", OpClass::synchronization, 0, 0},
    {Op::subgroup_reduce, "subgroup_reduce", OpClass::collective, 1, 1},
    {Op::subgroup_ballot, "subgroup_ballot", OpClass::collective, 1, 1},
    {Op::subgroup_shuffle, "subgroup_shuffle", OpClass::collective, 2, 2},
    {Op::subgroup_barrier, "subgroup_barrier", OpClass::synchronization, 0, 0},
    {Op::matrix, "matrix", OpClass::matrix, 0, 0},
    {Op::matrix_multiply_add, "matrix_multiply_add", OpClass::matrix, 5, 5},
    {Op::matrix_store, "matrix_store", OpClass::matrix, 3, 3},
    {Op::loop, "loop", OpClass::structured, 3, unlimited},
    {Op::repeat, "repeat", OpClass::structured, 0, unlimited},
    {Op::if_else, "if_else", OpClass::structured, 1, 1},
    {Op::phi, "phi", OpClass::phi, 1, unlimited},
    {Op::jump, "jump", OpClass::terminator, 0, 0},
    {Op::branch, "branch", OpClass::terminator, 1, 1},
    {Op::switch_, "switch", OpClass::terminator, 1, 1},
    {Op::yield, "yield", OpClass::terminator, 0, unlimited},
});

static_assert(descriptions.size() == static_cast<size_t>(Op::yield) + 1);
static_assert(std::ranges::is_sorted(descriptions, {}, &OpDescription::op));

} // namespace

const OpDescription& describe(Op op) {
  return descriptions[static_cast<size_t>(op)];
}

std::optional<Op> parse_op(std::string_view name) {
  for (const OpDescription& description : descriptions) {
    if (description.name == name) {
      return description.op;
    }
  }
  return std::nullopt;
}

std::optional<Op> combiner_of(Atomic kind) {
  constexpr std::array ops{Op::add, Op::minimum, Op::maximum, Op::bit_and, Op::bit_or, Op::bit_xor};
  return kind == Atomic::exchange ? std::nullopt
                                  : std::optional(ops.at(static_cast<size_t>(kind) - 1));
}

std::string_view immediate_name(Op op, int64_t immediate) {
  if (op == Op::atomic && immediate >= 0 && immediate <= static_cast<int64_t>(Atomic::bit_xor)) {
    const std::optional<Op> combiner = combiner_of(static_cast<Atomic>(immediate));
    return combiner ? describe(*combiner).name : "exchange";
  }
  if (op == Op::load && immediate == checked_load_mark) {
    return "checked";
  }
  for (const Op combiner : {Op::add, Op::minimum, Op::maximum}) {
    if (op == Op::subgroup_reduce && immediate == static_cast<int64_t>(combiner)) {
      return describe(combiner).name;
    }
  }
  return {};
}

bool contains(Domain domain, ElementType element) {
  const bool floating = element == ElementType::f32 || element == ElementType::f64;
  const bool boolean = element == ElementType::boolean;
  switch (domain) {
  case Domain::numbers:
    return floating || is_integer(element);
  case Domain::integers:
    return is_integer(element);
  case Domain::floats:
    return floating;
  case Domain::bits:
    return boolean || is_integer(element);
  case Domain::equatable:
    return boolean || floating || is_integer(element);
  case Domain::any:
    break;
  }
  return true;
}

bool is_lane_wise(Op op) {
  const OpClass op_class = describe(op).op_class;
  return op_class == OpClass::arithmetic || op_class == OpClass::comparison ||
         op_class == OpClass::select;
}

bool is_access(Op op) {
  const OpClass op_class = describe(op).op_class;
  return op_class == OpClass::read || op_class == OpClass::write || op_class == OpClass::update;
}

bool has_effect(const Instruction& instruction) {
  for (const Region& region : instruction.regions) {
    for (const Block& block : region.blocks) {
      if (std::ranges::any_of(block.instructions, has_effect)) {
        return true;
      }
    }
  }
  const OpClass op_class = describe(instruction.op).op_class;
  return op_class == OpClass::write || op_class == OpClass::update ||
         op_class == OpClass::synchronization ||
         (op_class == OpClass::matrix && instruction.results.empty());
}

size_t side_taken(const Instruction& terminator, Scalar operand) {
  if (terminator.op == Op::branch) {
    return operand.bits != 0 ? 0 : 1;
  }
  const std::vector<int64_t>& cases = terminator.immediates;
  const auto match = std::ranges::find(cases, operand.to_integer());
  return match == cases.end() ? 0 : 1 + static_cast<size_t>(match - cases.begin());
}

Value mask_of(const Instruction& access) {
  const bool masked = access.operands.size() > describe(access.op).least_operands;
  return masked ? access.operands.back() : Value{};
}

} // namespace sennit::kernel
