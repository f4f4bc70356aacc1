// Forms addresses so that loops recompute only the part that changes in them.
//
// An index is a sum of scaled terms. Adding those to the buffer from the outermost loop's to the
// innermost's leaves prefixes that LLVM can share and hoist, and a constant for the displacement:
//
//   buffer[(k + row) * 4 + 8]   becomes   ((buffer + row * 4) + k * 4) + 8
//
// Constant multiples of strides come last but one. Unrolled neighbours then share one pointer,
// where each would otherwise need its own in every loop around them.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>

namespace sennit::cpu {

class Addresses {
public:
  explicit Addresses(llvm::IRBuilder<>& builder) : ir_(builder) {}

  /// The block belongs to the loop that was entered last.
  void note_block(const llvm::BasicBlock* block) { block_depths_[block] = depth_; }
  void enter_loop(const llvm::BasicBlock* header) { block_depths_[header] = ++depth_; }
  void leave_loop() { --depth_; }

  llvm::Value* emit(llvm::Type* element, llvm::Value* buffer, llvm::Value* index);

private:
  struct Term {
    llvm::Value* value;
    /// A constant factor, and another that may be null.
    std::int64_t scale;
    llvm::Value* stride;
    int depth;
  };

  /// How many loops deep the value changes.
  int depth_of(llvm::Value* value);
  /// Looks through at most `levels` nested sums and products.
  void split(Term term, int levels, llvm::SmallVectorImpl<Term>& terms);

  llvm::IRBuilder<>& ir_;
  int depth_ = 0;
  llvm::DenseMap<const llvm::BasicBlock*, int> block_depths_;
  llvm::DenseMap<const llvm::Value*, int> value_depths_;
};

} // namespace sennit::cpu
