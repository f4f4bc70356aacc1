// A reduction or a scan takes the active invocations in rising order, so that every back end rounds
// its floats alike.
#include "import/shader/subgroups.hpp"

#include "base/error.hpp"
#include "import/shader/numbers.hpp"
#include "kernel/subgroups.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sennit::import::shader {
namespace {

using kernel::has_bit;
using kernel::Operand;
using spirv::Instruction;
using spv::GroupOperation;
using spv::Op;

constexpr int quad_size = 4;

struct Combiner {
  kernel::Op op;
  bool is_unsigned = false;
};

std::optional<Combiner> find_combiner(Op op) {
  using enum kernel::Op;
  // clang-format off
  switch (op) {
  case Op::OpGroupNonUniformIAdd: case Op::OpGroupNonUniformFAdd: return {{add}};
  case Op::OpGroupNonUniformIMul: case Op::OpGroupNonUniformFMul: return {{multiply}};
  case Op::OpGroupNonUniformSMin: case Op::OpGroupNonUniformFMin: return {{minimum}};
  case Op::OpGroupNonUniformSMax: case Op::OpGroupNonUniformFMax: return {{maximum}};
  case Op::OpGroupNonUniformUMin: return {{minimum, true}};
  case Op::OpGroupNonUniformUMax: return {{maximum, true}};
  case Op::OpGroupNonUniformBitwiseAnd: case Op::OpGroupNonUniformLogicalAnd: return {{bit_and}};
  case Op::OpGroupNonUniformBitwiseOr: case Op::OpGroupNonUniformLogicalOr: return {{bit_or}};
  case Op::OpGroupNonUniformBitwiseXor: case Op::OpGroupNonUniformLogicalXor: return {{bit_xor}};
  default: return std::nullopt;
  }
  // clang-format on
}

Scalar identity_of(kernel::Op op, ElementType type) {
  switch (op) {
  case kernel::Op::minimum:
    return is_float(type) ? Scalar::from_double(type, HUGE_VAL) : highest(type);
  case kernel::Op::maximum:
    return is_float(type) ? Scalar::from_double(type, -HUGE_VAL) : lowest(type);
  default:
    return Scalar::from_integer(type, op == kernel::Op::multiply  ? 1
                                      : op == kernel::Op::bit_and ? -1
                                                                  : 0);
  }
}

Expr lowest_bit(Expr bits) {
  return count_ones((bits & -bits) - 1);
}

Expr highest_bit(Expr bits) {
  bits = as_unsigned(bits);
  for (int shift = 1; shift < width_of(bits); shift *= 2) {
    bits = bits | (bits >> shift);
  }
  return count_ones(bits) - 1;
}

/// As one invocation sees it. Ballots are i32, and have the invocations from their low end on.
class Subgroup {
public:
  explicit Subgroup(Context& context)
      : c_(context), size_(context.subgroup_size), lane_(context.invocation & (size_ - 1)) {}

  Exprs built_in(spv::BuiltIn name) {
    const auto [x, y, z] = c_.program.group_size;
    const int64_t count = divide_up(x * y * z, size_);
    switch (name) {
    case spv::BuiltIn::SubgroupSize:
      return {c_.integer(size_)};
    case spv::BuiltIn::NumSubgroups:
      return {c_.integer(count)};
    case spv::BuiltIn::SubgroupLocalInvocationId:
      return {lane_};
    case spv::BuiltIn::SubgroupId: {
      // The shuffle shows the vectorizer that the number is uniform.
      const Expr id = shuffle(c_.invocation >> std::countr_zero<unsigned>(size_), 0);
      c_.ranges.bound(id, {0, count - 1.0L});
      return {c_.ranges.fold(id)};
    }
    case spv::BuiltIn::SubgroupEqMask:
      return as_mask(own());
    case spv::BuiltIn::SubgroupGeMask:
      return as_mask(~below() & all());
    case spv::BuiltIn::SubgroupGtMask:
      return as_mask(~(below() | own()) & all());
    case spv::BuiltIn::SubgroupLeMask:
      return as_mask(below() | own());
    default:
      return as_mask(below());
    }
  }

  /// Operand 0 is the scope, which Vulkan holds to the subgroup.
  Exprs execute(const Instruction& in) {
    if (const std::optional<Combiner> combiner = find_combiner(in.op)) {
      return combine(in, *combiner);
    }
    const auto scalar = [&](size_t position) { return c_.scalar(in.operand(position)); };
    switch (in.op) {
    case Op::OpGroupNonUniformElect:
      return {equal(active() & below(), 0)};
    case Op::OpGroupNonUniformAll:
      return {holds_in_all(scalar(1))};
    case Op::OpGroupNonUniformAny:
      return {not_equal(ballot(scalar(1)), 0)};
    case Op::OpGroupNonUniformAllEqual:
      return {are_all_equal(c_.scalars(in.operand(1)))};
    case Op::OpGroupNonUniformBallot:
      return as_mask(ballot(scalar(1)));
    case Op::OpGroupNonUniformInverseBallot:
      return {has_bit(scalar(1), lane_)};
    case Op::OpGroupNonUniformBallotBitExtract:
      return {has_bit(scalar(1), index(in, 2))};
    case Op::OpGroupNonUniformBallotBitCount:
      return {count_ones(scalar(2) & extent_of(GroupOperation{in.operand(1)}))};
    case Op::OpGroupNonUniformBallotFindLSB:
      return {lowest_bit(scalar(1) & all())};
    case Op::OpGroupNonUniformBallotFindMSB:
      return {highest_bit(scalar(1) & all())};
    default:
      Exprs values = c_.scalars(in.operand(1));
      const Expr source = find_source(in);
      std::ranges::transform(values, values.begin(),
                             [&](Expr each) { return shuffle(each, source); });
      return values;
    }
  }

private:
  Expr all() { return c_.integer((int64_t{1} << size_) - 1); }
  Expr own() { return c_.integer(1) << lane_; }
  Expr below() { return own() - 1; }
  Exprs as_mask(Expr bits) { return {bits, c_.integer(0), c_.integer(0), c_.integer(0)}; }

  Expr ballot(Expr condition) const { return kernel::subgroup_ballot(size_, condition); }
  Expr active() { return ballot(c_.builder.as(kernel::condition_type, true)); }
  Expr holds_in_all(Expr condition) const { return equal(ballot(~condition), 0); }

  /// Of any type, a word at a time.
  Expr shuffle(Expr value, Operand source) const {
    const ElementType type = value.type().element;
    const ElementType integer = integer_of_size(size_of(type), true);
    const auto move = [&](Expr word) {
      return convert(kernel::subgroup_shuffle(size_, convert(word, ElementType::i32), source),
                     integer);
    };
    const Expr bits = reinterpret(value, integer);
    Expr moved = move(bits);
    if (width_of(bits) == 64) {
      moved = pack_fields({moved, move(bits >> 32)}, 32, integer);
    }
    return reinterpret(moved, type);
  }

  Expr index(const Instruction& in, size_t position) {
    return convert(c_.scalar(in.operand(position)), ElementType::i32);
  }

  /// The whole subgroup, unless the instruction has that operand and it names less.
  int cluster_size(const Instruction& in, size_t position) const {
    if (position >= in.operands.size()) {
      return size_;
    }
    const uint64_t size = c_.program.constants.scalar(in.operand(position)).bits;
    require(std::has_single_bit(size), "a cluster has ", size,
            " invocations, expected a power of two");
    return static_cast<int>(std::min<uint64_t>(size, size_));
  }

  /// The invocation whose value a broadcast or a shuffle gives.
  Expr find_source(const Instruction& in) {
    switch (in.op) {
    case Op::OpGroupNonUniformBroadcastFirst:
      return lowest_bit(active());
    case Op::OpGroupNonUniformShuffleXor:
      return lane_ ^ index(in, 2);
    case Op::OpGroupNonUniformShuffleUp:
      return lane_ - index(in, 2);
    case Op::OpGroupNonUniformShuffleDown:
      return lane_ + index(in, 2);
    case Op::OpGroupNonUniformRotateKHR: {
      const int cluster = cluster_size(in, 3);
      return (lane_ & -cluster) | ((lane_ + index(in, 2)) & (cluster - 1));
    }
    case Op::OpGroupNonUniformQuadBroadcast:
      return (lane_ & -quad_size) + index(in, 2);
    case Op::OpGroupNonUniformQuadSwap:
      return lane_ ^ (index(in, 2) + 1);
    default:
      return index(in, 2);
    }
  }

  Expr are_all_equal(const Exprs& values) {
    const Expr first = lowest_bit(active());
    Expr same = c_.builder.as(kernel::condition_type, true);
    for (const Expr value : values) {
      same = same & equal(widen(value), widen(shuffle(value, first)));
    }
    return holds_in_all(same);
  }

  /// The invocations that count for this one.
  Expr extent_of(GroupOperation operation) {
    switch (operation) {
    case GroupOperation::Reduce:
    case GroupOperation::ClusteredReduce:
      return all();
    case GroupOperation::InclusiveScan:
      return below() | own();
    case GroupOperation::ExclusiveScan:
      return below();
    default:
      fail_unsupported("partitioned subgroup operations are not supported");
    }
  }

  Exprs combine(const Instruction& in, Combiner combiner) {
    const Expr counted = active() & extent_of(GroupOperation{in.operand(1)});
    const int cluster = cluster_size(in, 3);
    const Expr first = cluster == size_ ? c_.integer(0) : lane_ & -cluster;
    Exprs values = c_.scalars(in.operand(2));
    for (Expr& value : values) {
      const Expr term = combiner.is_unsigned ? as_unsigned(value) : widen(value);
      Expr total = c_.builder.constant(identity_of(combiner.op, term.type().element));
      for (int i = 0; i < cluster; ++i) {
        // In this order, a minimum or a maximum ignores NaNs.
        const Expr next = c_.builder.apply(combiner.op, {shuffle(term, first + i), total});
        total = select(has_bit(counted, first + i), next, total);
      }
      c_.spend(cluster);
      value = convert(total, value.type().element);
    }
    return values;
  }

  Context& c_;
  int size_;
  Expr lane_;
};

} // namespace

bool is_subgroup_built_in(spv::BuiltIn name) {
  using enum spv::BuiltIn;
  return name == SubgroupSize || name == NumSubgroups || name == SubgroupId ||
         name == SubgroupLocalInvocationId || (name >= SubgroupEqMask && name <= SubgroupLtMask);
}

Exprs subgroup_built_in(Context& context, spv::BuiltIn name) {
  return Subgroup(context).built_in(name);
}

bool is_subgroup_instruction(Op op) {
  return (op >= Op::OpGroupNonUniformElect && op <= Op::OpGroupNonUniformQuadSwap) ||
         op == Op::OpGroupNonUniformRotateKHR;
}

Value execute_in_subgroup(Context& context, const Instruction& instruction) {
  require(context.has_memory, "the function '", context.program.name, "' has a subgroup operation");
  return {Subgroup(context).execute(instruction)};
}

} // namespace sennit::import::shader
