// What emitting a kernel needs to know about it beforehand.
#pragma once

#include "kernel/ir.hpp"

#include <optional>

namespace sennit::vulkan {

class Facts {
public:
  /// Each region must have a single block.
  explicit Facts(const kernel::Function& function);

  /// The instruction that gives `value`, if that is an `op`.
  const kernel::Instruction* definition(kernel::Value value, kernel::Op op) const;
  std::optional<Scalar> constant_of(kernel::Value value) const;
  /// A power of two that divides every lane of an integer.
  int64_t multiple(kernel::Value value) const { return multiples_[value.id]; }
  /// Whether every access to the buffer is to four elements, from a multiple of four on.
  bool is_accessed_in_fours(kernel::Value buffer) const { return in_fours_[buffer.id]; }
  /// Whether an integer is a constant that i32 holds, or was converted from that.
  bool fits_32_bits(kernel::Value value) const;
  /// Whether a loop's counter cannot leave i32.
  bool has_narrow_counter(const kernel::Instruction& loop) const;

  /// Whether it has a barrier or a fence.
  bool synchronizes() const { return synchronizes_; }
  bool has_matrices() const { return has_matrices_; }
  /// Where a byte takes `byte_size`.
  int64_t shared_memory_bytes(int64_t byte_size) const {
    return shared_memory_bytes_ + shared_bytes_ * (byte_size - 1);
  }
  /// Of all loops in one invocation, at the most. One without constant bounds counts as one round.
  double iterations() const { return iterations_; }
  /// Whether it has a loop that only a condition ends, as those of users' shaders.
  bool has_open_loop() const { return has_open_loop_; }

private:
  /// Returns the iterations of the loops in the region.
  double visit(const kernel::Region& region);
  double visit_loop(const kernel::Instruction& loop);
  void note_access(const kernel::Instruction& access);
  void note_matrices(const kernel::Instruction& instruction);
  int64_t find_multiple(const kernel::Instruction& instruction) const;

  const kernel::Function& function_;
  std::vector<const kernel::Instruction*> definitions_;
  std::vector<int64_t> multiples_;
  std::vector<bool> in_fours_;
  bool synchronizes_ = false;
  bool has_open_loop_ = false;
  bool has_matrices_ = false;
  int64_t shared_memory_bytes_ = 0;
  /// Those of them in arrays of single bytes.
  int64_t shared_bytes_ = 0;
  double iterations_ = 0;
};

} // namespace sennit::vulkan
