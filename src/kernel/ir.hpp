// The kernel IR: typed SSA over scalars and vectors, shared by element functions and whole kernels.
//
// Loops and uniform ifs are structured: they are instructions that own regions. Inside a region,
// blocks may branch freely, but only forwards, and exactly one block, the last, yields.
#pragma once

#include "base/element.hpp"

#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace sennit::kernel {

enum class AddressSpace : std::uint8_t {
  none,       ///< Not a buffer: a scalar or a vector.
  global,     ///< A buffer that the launch binds.
  workgroup,  ///< Shared by the invocations of one workgroup.
  subgroup,   ///< A `matrix`, which lies in the registers of a subgroup's invocations.
  invocation, ///< Each invocation has its own.
};

struct Type {
  ElementType element = ElementType::f32;
  /// 1 is a scalar.
  int lanes = 1;
  AddressSpace space = AddressSpace::none;

  static Type buffer(ElementType element) { return {element, 1, AddressSpace::global}; }
  bool is_buffer() const { return space != AddressSpace::none; }
  Type with_lanes(int count) const { return {element, count}; }
  Type with_element(ElementType other) const { return {other, lanes}; }
  bool operator==(const Type&) const = default;
};

/// The type of loop counters and of scalar indices into buffers.
inline constexpr Type index_type{ElementType::i64};
inline constexpr Type condition_type{ElementType::boolean};

struct Value {
  static constexpr uint32_t absent = std::numeric_limits<uint32_t>::max();
  uint32_t id = absent;

  explicit operator bool() const { return id != absent; }
  bool operator==(const Value&) const = default;
};

/// The position of a block in its region.
using BlockId = uint32_t;

// No operation has undefined results or traps. Signedness comes from the type. f16 and bf16 are
// for storage: they can be loaded, stored, selected, shuffled, converted and bit-cast, no more.
enum class Op : std::uint8_t {
  constant, ///< `immediates[0]` holds the `Scalar::bits` of every lane.

  // Two operands of the result's type.
  add,
  subtract,
  multiply,
  divide,    ///< Integers truncate; x / 0 is 0, and the lowest value / -1 wraps around.
  remainder, ///< Integers only. It has the dividend's sign; x % 0 is 0.
  minimum,   ///< a < b ? a : b, so with a NaN on either side the result is b.
  maximum,   ///< a > b ? a : b, likewise.
  bit_and,   ///< Integers and booleans, as are the next two.
  bit_or,
  bit_xor,
  shift_left, ///< The count is taken modulo the width, as for the next.
  shift_right,

  multiply_add, ///< a * b + c on floats, rounded once. A Vulkan device may round the product too.
  /// Likewise, for sums that cancel: on every device the product keeps all its digits.
  exact_multiply_add,

  // One operand of the result's type.
  negate,
  absolute,
  bit_not,
  square_root,
  floor,
  ceiling,
  round_even,

  // Two operands of one type, and a boolean result. With a NaN only `not_equal` holds.
  equal,
  not_equal,
  less,
  less_equal,

  select,   ///< (condition, if true, if false), all with the same lanes.
  convert,  ///< Lane by lane, as `Scalar::converted`.
  bit_cast, ///< The same bytes as another type of the same total size. Not for booleans.
  lookup,   ///< i32 to i32: `immediates[x & 255]`, out of 256 numbers from 0 to 255.

  splat,      ///< A scalar in every lane.
  lane_index, ///< 0, 1, 2, ... as integers.
  shuffle,    ///< Lane i is lane `immediates[i]` of the two operands laid end to end.
  extract,    ///< Lane `immediates[0]` as a scalar.
  any,        ///< Whether a lane of a boolean is true, as a scalar.
  first_true, ///< The first lane of a boolean that is true, or else its number of lanes, as i32.
  true_bits,  ///< An i32 with a bit for each of the up to 32 lanes of a boolean that is true.
  pick,       ///< (vector, i32): the lanes of the vector that the i32 names, modulo their number.

  /// (sums, a, b): adds to each 32-bit lane of `sums` the products of the 32 bits of `a` and of `b`
  /// that lie in that lane: bf16 x bf16 into f32, or u8 x i8, i8 x i8 or i16 x i16 into i32.
  dot,
  /// (a, b): each lane of i16 is the saturated sum of the two products of u8 and i8 in its place.
  saturating_dot,

  /// A buffer of `immediates[0]` elements in the workgroup's or the invocation's space, which start
  /// out unspecified. Only in the function's first block.
  allocate,

  // Indices count elements. A mask is optional and comes last; a lane that is off touches no
  // memory and loads zero.
  load,     ///< (buffer, scalar index, mask): consecutive elements.
  store,    ///< (buffer, scalar index, value, mask)
  gather,   ///< (buffer, vector of indices, mask)
  scatter,  ///< (buffer, vector of indices, value, mask): the last lane wins a tie.
  prefetch, ///< (buffer, scalar index), which may be out of bounds. Into cache `immediates[0]`.
  /// (buffer, index, integer, mask): gives the element, and stores what `Atomic(immediates[0])`
  /// makes of it and the integer, as one relaxed step. With vectors, lane after lane.
  atomic,
  /// (buffer, index, expected, integer, mask): likewise, storing only over the expected value.
  compare_exchange,

  /// Waits for the whole workgroup, whose stores are then visible. All must reach the same one.
  barrier,
  /// Orders this invocation's accesses before it against those after it, as its workgroup sees
  /// them.
  workgroup_fence,
  /// Likewise, as all workgroups see them.
  device_fence,
  /// Combines a scalar over the device's own subgroup by `Op(immediates[0])`: add, minimum or
  /// maximum. Only for Vulkan kernels.
  subgroup_reduce,

  // These divide a workgroup into subgroups of `immediates[0]` consecutive invocations, a power of
  // two up to 32. The active invocations are those that reach the instruction in the same round of
  // every loop around it.
  /// (boolean): an i32 with a bit for each active invocation in which it is true.
  subgroup_ballot,
  /// (i32 value, i32 source): the value of invocation `source`, modulo the subgroup's size, or zero
  /// if that one is not active.
  subgroup_shuffle,
  /// Waits for the active invocations, whose stores are then visible to each other.
  subgroup_barrier,

  // Cooperative matrices, only for Vulkan kernels. All invocations of the device's subgroup run
  // these together, with equal operands. Buffers are the workgroup's, and a pitch is the distance
  // of rows.
  /// Sums of f32 or i32, in `immediates` [rows, columns], which start at zero.
  matrix,
  /// (matrix, a, index, b, index) with `immediates` [depth, pitch]: adds to sum (i, j) the dot
  /// product of row i of a and row j of b, over `depth` elements of f16, or of i32 that hold 4 i8.
  matrix_multiply_add,
  /// (matrix, buffer, index), with the pitch as `immediates[0]`.
  matrix_store,

  /// (begin, end, step, initial values...) with step > 0. The region takes (counter, carried
  /// values...) and yields the next carried values; the last ones are the results.
  loop,
  /// (initial values...). The region takes the carried values, and yields whether to go round again
  /// and then the next ones; the last are the results. `break`, `continue` and `return` are
  /// branches to its last block.
  repeat,
  /// (scalar condition), with a region for true and one for false, which yield the results.
  if_else,

  phi, ///< First in its block: operand i arrives from `blocks[i]`.

  // Terminators.
  jump,   ///< To `blocks[0]`.
  branch, ///< (scalar condition): to `blocks[0]` if true, or else to `blocks[1]`.
  /// (scalar integer): to `blocks[i + 1]` if it equals `immediates[i]`, or else to `blocks[0]`.
  /// Cases may share a block, whose phis then have one operand for them all.
  switch_,
  yield, ///< Leaves the region with its operands.
};

enum class Atomic : std::uint8_t { exchange, add, minimum, maximum, bit_and, bit_or, bit_xor };

inline constexpr int64_t lookup_entries = 256;

/// How many operands of a `loop` come before its initial values.
inline constexpr size_t loop_bounds = 3;

struct Region;

struct Instruction {
  Op op = Op::constant;
  std::vector<Value> results;
  std::vector<Value> operands;
  std::vector<int64_t> immediates;
  std::vector<BlockId> blocks;
  std::vector<Region> regions;
};

struct Block {
  /// Ends with a terminator.
  std::vector<Instruction> instructions;

  /// All but the terminator.
  std::span<const Instruction> body() const {
    return {instructions.data(), instructions.size() - 1};
  }
  const Instruction& terminator() const { return instructions.back(); }
};

struct Region {
  std::vector<Value> parameters;
  /// In topological order, from the entry to the block that yields.
  std::vector<Block> blocks;

  const std::vector<Value>& yielded() const { return blocks.back().terminator().operands; }
};

/// An element function takes scalars and yields one. A kernel takes buffers and indices, and
/// yields nothing.
struct Function {
  std::string name;
  /// By `Value::id`.
  std::vector<Type> types;
  Region body;

  Type type_of(Value value) const { return types[value.id]; }
  const std::vector<Value>& results() const { return body.yielded(); }
};

using SharedFunction = std::shared_ptr<const Function>;

} // namespace sennit::kernel
