// Where each value of a function comes from, and how it is used.
#pragma once

#include "kernel/ir.hpp"

namespace sennit::vectorize {

struct Definition {
  /// Null for a parameter.
  const kernel::Instruction* instruction = nullptr;
  const kernel::Region* region = nullptr;
  kernel::BlockId block = 0;
  /// Whether it is a boolean.
  bool is_flag = false;
  /// How many instructions use it.
  int users = 0;
  /// Whether any of those is neither a phi nor the yield of its own region.
  bool is_used_directly = false;
  /// Whether it lies on the way of a sum, or the like, from one iteration of a loop to the next.
  bool is_in_reduction = false;

  bool is(kernel::Op op) const { return instruction != nullptr && instruction->op == op; }
};

class Definitions {
public:
  explicit Definitions(const kernel::Function& function);

  const Definition& operator[](kernel::Value value) const { return definitions_[value.id]; }

private:
  void visit(const kernel::Region& region);
  void mark_reduction(const kernel::Region& body, kernel::Value carried, kernel::Value next);

  std::vector<Definition> definitions_;
};

} // namespace sennit::vectorize
