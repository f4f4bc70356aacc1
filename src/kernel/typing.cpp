#include "kernel/typing.hpp"

#include "base/error.hpp"
#include "kernel/checked_load.hpp"
#include "kernel/float8.hpp"
#include "kernel/lanes.hpp"
#include "kernel/operations.hpp"
#include "kernel/subgroups.hpp"
#include "kernel/text.hpp"

#include <bit>
#include <set>

namespace sennit::kernel {
namespace {

size_t bytes_of(Type type) {
  return size_of(type.element) * static_cast<size_t>(type.lanes);
}

class TypeChecker {
public:
  TypeChecker(const Function& function, const Instruction& instruction)
      : function_(function), instruction_(instruction), description_(describe(instruction.op)) {}

  void check() const {
    check_counts();
    if (description_.op_class != OpClass::matrix) {
      check_buffers();
    }
    switch (description_.op_class) {
    case OpClass::matrix:
      return check_matrix();
    case OpClass::constant:
      return check_constant();
    case OpClass::arithmetic:
    case OpClass::phi:
      return check_uniform_operands(0, result());
    case OpClass::comparison:
      check_uniform_operands(0, operand(0));
      return expect_result(operand(0).with_element(ElementType::boolean));
    case OpClass::select:
      expect_operand(0, result().with_element(ElementType::boolean));
      return check_uniform_operands(1, result());
    case OpClass::conversion:
      return check_conversion();
    case OpClass::cross_lane:
      return check_cross_lane();
    case OpClass::read:
    case OpClass::write:
    case OpClass::update:
      return check_access();
    case OpClass::structured:
      return check_structured();
    case OpClass::allocation:
      expect(result().space == AddressSpace::workgroup ||
                 result().space == AddressSpace::invocation,
             "cannot give ", result());
      return expect(instruction_.immediates[0] > 0, "needs at least one element");
    case OpClass::synchronization:
      return op() == Op::subgroup_barrier ? check_subgroup_operation() : void();
    case OpClass::collective:
      return op() == Op::subgroup_reduce ? check_reduction() : check_subgroup_operation();
    case OpClass::terminator:
      return check_terminator();
    }
  }

private:
  Op op() const { return instruction_.op; }
  Type operand(size_t position) const { return function_.type_of(instruction_.operands[position]); }
  Type result() const { return function_.type_of(instruction_.results[0]); }

  template <typename... Parts>
  void expect(bool condition, const Parts&... parts) const {
    ensure(condition, "in ", function_.name, ": ", description_.name, ' ', parts...);
  }

  void expect_count(std::string_view what, size_t expected, size_t actual) const {
    expect(actual == expected, "takes ", expected, ' ', what, ", got ", actual);
  }

  void expect_type(Value value, Type expected) const {
    const Type actual = function_.type_of(value);
    expect(actual == expected, "expected %", value.id, " to be ", expected, ", got ", actual);
  }

  void expect_operand(size_t position, Type type) const {
    expect_type(instruction_.operands[position], type);
  }

  void expect_result(Type type) const { expect_type(instruction_.results[0], type); }

  /// From `first` on, `values` must match the results one for one.
  void expect_like_results(std::string_view what, const std::vector<Value>& values,
                           size_t first) const {
    expect_count(what, first + instruction_.results.size(), values.size());
    for (size_t i = first; i < values.size(); ++i) {
      expect_type(values[i], function_.type_of(instruction_.results[i - first]));
    }
  }

  size_t immediate_count() const {
    switch (op()) {
    case Op::lookup:
      return lookup_entries;
    case Op::shuffle:
      return static_cast<size_t>(result().lanes);
    case Op::switch_:
      return instruction_.immediates.size();
    case Op::load:
      return mask_of(instruction_) && instruction_.immediates == std::vector{checked_load_mark};
    case Op::matrix:
    case Op::matrix_multiply_add:
      return 2;
    case Op::matrix_store:
    case Op::constant:
    case Op::extract:
    case Op::prefetch:
    case Op::allocate:
    case Op::atomic:
    case Op::subgroup_reduce:
    case Op::subgroup_ballot:
    case Op::subgroup_shuffle:
    case Op::subgroup_barrier:
      return 1;
    default:
      return 0;
    }
  }

  size_t block_count() const {
    switch (op()) {
    case Op::phi:
      return instruction_.operands.size();
    case Op::branch:
      return 2;
    case Op::switch_:
      return instruction_.immediates.size() + 1;
    default:
      return op() == Op::jump ? 1 : 0;
    }
  }

  void check_counts() const {
    const size_t operands = instruction_.operands.size();
    expect(operands >= description_.least_operands, "takes at least ", description_.least_operands,
           " operands, got ", operands);
    expect(operands <= description_.most_operands, "takes at most ", description_.most_operands,
           " operands, got ", operands);
    const OpClass op_class = description_.op_class;
    if (op_class == OpClass::structured) {
      expect_count("regions", op() == Op::if_else ? 2 : 1, instruction_.regions.size());
    } else {
      const bool has_result = op_class != OpClass::write && op_class != OpClass::terminator &&
                              op_class != OpClass::synchronization &&
                              (op_class != OpClass::matrix || op() == Op::matrix);
      expect_count("results", has_result ? 1 : 0, instruction_.results.size());
      expect_count("regions", 0, instruction_.regions.size());
    }
    expect_count("immediates", immediate_count(), instruction_.immediates.size());
    expect_count("blocks", block_count(), instruction_.blocks.size());
  }

  void check_buffers() const {
    for (size_t i = 0; i < instruction_.operands.size(); ++i) {
      expect(operand(i).is_buffer() == (is_access(op()) && i == 0), "cannot take ", operand(i),
             " as operand ", i);
    }
    for (const Value value : instruction_.results) {
      expect(!function_.type_of(value).is_buffer() || op() == Op::allocate,
             "cannot result in a buffer");
    }
  }

  void check_constant() const {
    const auto bits = static_cast<uint64_t>(instruction_.immediates[0]);
    const ElementType element = result().element;
    const size_t width = element == ElementType::boolean ? 1 : 8 * size_of(element);
    expect(width == 64 || bits >> width == 0, "has more bits than ", element);
  }

  void check_uniform_operands(size_t first, Type type) const {
    expect(contains(description_.domain, type.element), "is not defined on ", type.element);
    for (size_t i = first; i < instruction_.operands.size(); ++i) {
      expect_operand(i, type);
    }
  }

  void check_conversion() const {
    if (op() == Op::lookup) {
      for (const int64_t entry : instruction_.immediates) {
        expect(entry >= 0 && entry < lookup_entries, "has the entry ", entry);
      }
      expect_operand(0, result().with_element(ElementType::i32));
      return expect_result(operand(0));
    }
    if (op() == Op::convert) {
      expect(!is_float8(operand(0).element) && !is_float8(result().element),
             "is not defined on 8-bit floats");
      return expect_result(operand(0).with_element(result().element));
    }
    expect(bytes_of(operand(0)) == bytes_of(result()) &&
               operand(0).element != ElementType::boolean &&
               result().element != ElementType::boolean,
           "cannot turn ", operand(0), " into ", result());
  }

  void check_cross_lane() const {
    switch (op()) {
    case Op::splat:
      return expect_operand(0, result().with_lanes(1));
    case Op::lane_index:
      return expect(is_integer(result().element), "is not defined on ", result().element);
    case Op::true_bits:
      expect(operand(0).lanes <= largest_subgroup, "has no bit for each lane of ", operand(0));
      [[fallthrough]];
    case Op::any:
    case Op::first_true:
      expect_operand(0, operand(0).with_element(ElementType::boolean));
      return expect_result(op() == Op::any ? condition_type : Type{ElementType::i32});
    case Op::pick:
      expect_operand(1, result().with_element(ElementType::i32));
      return expect_result(operand(0).with_lanes(result().lanes));
    case Op::dot:
      return check_dot();
    case Op::saturating_dot:
      expect_result(result().with_element(ElementType::i16));
      expect_operand(0, {ElementType::u8, 2 * result().lanes});
      return expect_operand(1, {ElementType::i8, 2 * result().lanes});
    default:
      return check_picked_lanes();
    }
  }

  /// For `shuffle` and `extract`.
  void check_picked_lanes() const {
    check_uniform_operands(0, operand(0));
    expect_result(operand(0).with_lanes(static_cast<int>(instruction_.immediates.size())));
    const int64_t available = operand(0).lanes * std::ssize(instruction_.operands);
    for (const int64_t lane : instruction_.immediates) {
      expect(lane >= 0 && lane < available, "picks lane ", lane, " of ", available);
    }
  }

  void check_dot() const {
    const Type a = operand(1);
    const Type b = operand(2);
    expect_result(result().with_element(is_float(a.element) ? ElementType::f32 : ElementType::i32));
    expect_operand(0, result());
    expect(dot_loop(a.element, b.element) != nullptr && a.lanes == b.lanes &&
               bytes_of(a) == bytes_of(result()),
           "cannot add ", a, " times ", b, " to ", result());
  }

  void check_access() const {
    if (op() == Op::prefetch) {
      return expect_operand(1, index_type);
    }
    const bool reads = description_.op_class != OpClass::write;
    const Value data = reads ? instruction_.results[0] : instruction_.operands[2];
    const int lanes = function_.type_of(data).lanes;
    expect_type(data, operand(0).with_lanes(lanes));
    const bool updates = description_.op_class == OpClass::update;
    if (updates) {
      check_update();
    }
    if (op() == Op::load || op() == Op::store || (updates && lanes == 1)) {
      expect_operand(1, index_type);
    } else {
      expect(is_integer(operand(1).element) && operand(1).lanes == lanes, "expected ", lanes,
             " integer indices, got ", operand(1));
    }
    if (const Value mask = mask_of(instruction_)) {
      expect_type(mask, condition_type.with_lanes(lanes));
    }
  }

  void check_combiner() const {
    expect(!immediate_name(op(), instruction_.immediates[0]).empty(), "cannot combine by ",
           instruction_.immediates[0]);
  }

  void check_update() const {
    expect(is_integer(result().element), "is not defined on ", result().element);
    for (size_t i = 2; i < description_.least_operands; ++i) {
      expect_operand(i, result());
    }
    if (op() == Op::atomic) {
      check_combiner();
    }
  }

  void check_subgroup_operation() const {
    const int64_t size = instruction_.immediates[0];
    expect(size <= largest_subgroup && size > 0 && std::has_single_bit(static_cast<uint64_t>(size)),
           "cannot have subgroups of ", size);
    for (size_t i = 0; i < instruction_.operands.size(); ++i) {
      expect_operand(i, op() == Op::subgroup_ballot ? condition_type : Type{ElementType::i32});
    }
    for (const Value value : instruction_.results) {
      expect_type(value, {ElementType::i32});
    }
  }

  void check_matrix() const {
    const Type sums = op() == Op::matrix ? result() : operand(0);
    const bool are_floats = sums.element == ElementType::f32;
    expect(sums.space == AddressSpace::subgroup && (are_floats || sums.element == ElementType::i32),
           "cannot have sums of ", sums);
    const bool takes_halves = are_floats && op() == Op::matrix_multiply_add;
    for (size_t i = 1; i < instruction_.operands.size(); i += 2) {
      expect_operand(i,
                     {takes_halves ? ElementType::f16 : sums.element, 1, AddressSpace::workgroup});
      expect_operand(i + 1, index_type);
    }
    for (const int64_t extent : instruction_.immediates) {
      expect(extent > 0, "cannot have an extent of ", extent);
    }
  }

  void check_reduction() const {
    check_combiner();
    expect(contains(Domain::numbers, result().element), "is not defined on ", result().element);
    expect_operand(0, result().with_lanes(1));
    expect_result(operand(0));
  }

  void check_terminator() const {
    if (op() == Op::branch) {
      expect_operand(0, condition_type);
    } else if (op() == Op::switch_) {
      const ElementType element = operand(0).element;
      expect(is_integer(element) && operand(0).lanes == 1, "is not defined on ", operand(0));
      std::set<int64_t> seen;
      for (const int64_t number : instruction_.immediates) {
        expect(Scalar::from_integer(element, number).to_integer() == number, "has the case ",
               number, ", which is no ", element);
        expect(seen.insert(number).second, "has the case ", number, " twice");
      }
    }
  }

  void check_structured() const {
    if (op() == Op::repeat) {
      return check_repeat();
    }
    return op() == Op::loop ? check_loop() : check_if_else();
  }

  void check_repeat() const {
    const Region& body = instruction_.regions[0];
    expect_like_results("operands", instruction_.operands, 0);
    expect_like_results("region parameters", body.parameters, 0);
    expect_like_results("yielded values", body.yielded(), 1);
    expect_type(body.yielded()[0], condition_type);
  }

  void check_yield(const Region& region) const {
    expect_like_results("yielded values", region.yielded(), 0);
  }

  void check_loop() const {
    for (size_t i = 0; i < loop_bounds; ++i) {
      expect_operand(i, index_type);
    }
    const Region& body = instruction_.regions[0];
    expect_like_results("operands", instruction_.operands, loop_bounds);
    expect_like_results("region parameters", body.parameters, 1);
    expect_type(body.parameters[0], index_type);
    check_yield(body);
  }

  void check_if_else() const {
    expect_operand(0, condition_type);
    for (const Region& region : instruction_.regions) {
      expect_count("region parameters", 0, region.parameters.size());
      check_yield(region);
    }
  }

  const Function& function_;
  const Instruction& instruction_;
  const OpDescription& description_;
};

} // namespace

void check_types(const Function& function, const Instruction& instruction) {
  TypeChecker(function, instruction).check();
}

} // namespace sennit::kernel
