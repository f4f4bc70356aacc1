#include "kernel/subgroups.hpp"

#include "base/error.hpp"

namespace sennit::kernel {
namespace {

constexpr Type word{ElementType::i32};

void find_size(const Region& region, std::optional<int>& size) {
  for (const Block& block : region.blocks) {
    for (const Instruction& instruction : block.instructions) {
      if (is_subgroup_operation(instruction.op)) {
        const auto own = static_cast<int>(instruction.immediates[0]);
        ensure(size.value_or(own) == own, "a function has subgroups of two sizes");
        size = own;
      }
      for (const Region& inner : instruction.regions) {
        find_size(inner, size);
      }
    }
  }
}

} // namespace

bool is_subgroup_operation(Op op) {
  return op == Op::subgroup_ballot || op == Op::subgroup_shuffle || op == Op::subgroup_barrier;
}

std::optional<int> subgroup_size_of(const Region& region) {
  std::optional<int> size;
  find_size(region, size);
  return size;
}

Expr subgroup_ballot(int size, Expr condition) {
  return condition.builder->emit(Op::subgroup_ballot, word, {condition}, {size});
}

Expr subgroup_shuffle(int size, Expr value, Operand source) {
  Builder& builder = *value.builder;
  return builder.emit(Op::subgroup_shuffle, word, {value, builder.as(word, source)}, {size});
}

void subgroup_barrier(int size, Builder& builder) {
  builder.emit(Op::subgroup_barrier, std::nullopt, {}, {size});
}

} // namespace sennit::kernel
