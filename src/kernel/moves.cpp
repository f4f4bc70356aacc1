#include "kernel/moves.hpp"

#include <algorithm>

namespace sennit::kernel {
namespace {

/// In rising order of how much a value owes to memory.
enum class Origin : std::uint8_t { independent, moved, computed };

class Analysis {
public:
  explicit Analysis(const Function& kernel) : origins_(kernel.types.size()) { visit(kernel.body); }

  bool only_moves() const { return only_moves_; }

private:
  Origin highest(std::span<const Value> values) const {
    Origin result = Origin::independent;
    for (const Value value : values) {
      result = std::max(result, origins_[value.id]);
    }
    return result;
  }

  void visit(const Region& region) {
    for (const Block& block : region.blocks) {
      for (const Instruction& instruction : block.instructions) {
        const Origin origin = classify(instruction);
        for (const Value result : instruction.results) {
          origins_[result.id] = origin;
        }
      }
    }
  }

  /// Steering by loaded values is computing.
  void expect_independent(std::span<const Value> values) {
    only_moves_ = only_moves_ && highest(values) == Origin::independent;
  }

  Origin classify(const Instruction& instruction) {
    const std::span<const Value> operands = instruction.operands;
    switch (instruction.op) {
    case Op::load:
    case Op::gather:
    case Op::branch:
    case Op::switch_:
      expect_independent(operands);
      return Origin::moved;
    case Op::store:
    case Op::scatter:
      expect_independent(operands.first(2));
      expect_independent(operands.subspan(3));
      only_moves_ = only_moves_ && highest(operands.subspan(2, 1)) != Origin::computed;
      return Origin::independent;
    case Op::select:
      expect_independent(operands.first(1));
      return highest(operands);
    case Op::splat:
    case Op::shuffle:
    case Op::extract:
    case Op::phi:
      return highest(operands);
    case Op::atomic:
    case Op::compare_exchange:
    case Op::subgroup_ballot:
    case Op::subgroup_shuffle:
      only_moves_ = false;
      return Origin::computed;
    case Op::loop:
    case Op::repeat:
    case Op::if_else:
      return classify_regions(instruction);
    default:
      return highest(operands) == Origin::independent ? Origin::independent : Origin::computed;
    }
  }

  Origin classify_regions(const Instruction& instruction) {
    expect_independent(instruction.operands);
    Origin result = Origin::independent;
    for (const Region& region : instruction.regions) {
      visit(region);
      result = std::max(result, highest(region.yielded()));
    }
    // A copy has no reason to carry loaded values from one iteration to the next.
    only_moves_ = only_moves_ && (instruction.op == Op::if_else || result == Origin::independent);
    return result;
  }

  std::vector<Origin> origins_;
  bool only_moves_ = true;
};

} // namespace

bool only_moves_elements(const Function& kernel) {
  return Analysis(kernel).only_moves();
}

} // namespace sennit::kernel
