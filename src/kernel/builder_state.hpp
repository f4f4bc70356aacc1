// What a builder holds while a function is under way. Private to the builder's source files.
#pragma once

#include "kernel/builder.hpp"

#include <unordered_map>

namespace sennit::kernel {

struct Builder::State {
  /// All that the result of a pure instruction depends on.
  struct Computation {
    Op op = Op::constant;
    Type type;
    std::array<Value, 3> operands{};
    uint64_t constant_bits = 0;

    bool operator==(const Computation&) const = default;
  };

  struct ComputationHash {
    size_t operator()(const Computation& computation) const noexcept;
  };

  /// Each block has a scope; they are numbered in the order in which the blocks were started.
  using Scope = uint32_t;

  struct Definition {
    Scope scope = 0;
    /// Points into `computed`. Null for values that cannot be shared, such as loads.
    const Computation* computation = nullptr;
  };

  struct OpenRegion {
    Region region;
    /// By block.
    std::vector<Scope> scopes;
  };

  Value define(Type type);
  /// New values with the types of `models`.
  Exprs define_like(Exprs models);
  Exprs append_with_results(Instruction instruction, const Exprs& models);
  /// The instructions of the block that is being written.
  std::vector<Instruction>& instructions();
  void append_block();
  /// Takes `first` and all later scopes out of reach.
  void close_scopes(Scope first);
  void open_region();
  Region close_region(const Exprs& yielded);

  std::string name;
  /// By value, as is the next.
  std::vector<Type> types;
  std::vector<Definition> definitions;
  /// These two go to the top of the function.
  std::vector<Instruction> constants;
  std::vector<Instruction> allocations;
  /// The latest value that each computation gave.
  std::unordered_map<Computation, Value, ComputationHash> computed;
  /// From the function's body inwards.
  std::vector<OpenRegion> regions;
  /// In rising order. Each of these blocks dominates all blocks that were started after it.
  std::vector<Scope> open_scopes;
  /// By scope: whether it is among `open_scopes`.
  std::vector<bool> in_reach;
};

std::vector<Value> values_of(std::span<const Expr> exprs);

} // namespace sennit::kernel
