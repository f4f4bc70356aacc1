// The interpreter's engine: a function decoded once, with a register for each value.
//
// A register holds its value for a whole batch of invocations, so that one dispatch serves them
// all. Invocations may part at a branch: a block that any of them reaches is computed for all,
// which is harmless as nothing traps, and a phi picks by the block that each one came from.
#pragma once

#include "kernel/ir.hpp"
#include "kernel/lanes.hpp"

#include <array>

namespace sennit::kernel {

class Machine {
public:
  /// Verifies `function`, which must outlive the machine. One that has vectors, buffers, loops or
  /// structured ifs gets a batch of 1, whatever was wished for.
  Machine(const Function& function, size_t wished_batch);

  size_t batch() const { return batch_; }
  /// Where the elements of `value` lie, for one invocation after the other.
  std::byte* data(Value value) { return registers_.data() + offsets_[value.id]; }
  void bind(Value buffer, const Tensor& memory);
  /// Takes the workgroup's memory from `other`, a machine for the same function.
  void join_workgroup(const Machine& other);
  /// Runs the first `count` invocations of the batch, each as a workgroup of its own.
  void run(size_t count);
  /// Starts one invocation or lets it go on, until a barrier or a subgroup operation stops it.
  void run_to_stop();
  /// That instruction, or null at the invocation's end.
  const Instruction* stop() const { return stop_; }
  /// Where it has stopped. Of two invocations, the one that is further on has the greater.
  std::vector<int64_t> progress() const;
  /// Gives the result of the subgroup operation at which all of `active` have stopped. It has an
  /// entry for each invocation of the subgroup, which is null for the others.
  static void exchange(std::span<Machine* const> active);

private:
  struct Code;

  struct Step {
    const Instruction* instruction = nullptr;
    /// Of the first result.
    Type type;
    std::byte* result = nullptr;
    std::array<const std::byte*, 3> operands{};
    /// For a phi, this selects.
    LaneLoop loop = nullptr;
    std::vector<Code> regions;
  };

  struct Code {
    std::vector<std::vector<Step>> blocks;
    /// By invocation: the block that it last left, and the one that it goes to.
    std::vector<BlockId> previous;
    std::vector<BlockId> next;
    /// How often it has been started since the loop around it was.
    int64_t round = 0;
    /// Where it stands. Only while it is held up is this not the start.
    BlockId block = 0;
    size_t position = 0;
    bool is_held_up = false;
  };

  Code decode(const Region& region);
  Step decode(const Instruction& instruction);
  size_t bytes_of(Value value) const;
  Scalar scalar(Value value, int lane = 0);
  int64_t integer(Value value, int lane = 0);
  void copy(std::span<const Value> targets, std::span<const Value> sources);

  void run_region(Code& code);
  void run_step(Step& step);
  void run_phi(const Step& step, const Code& code);
  void leave(BlockId block, const Step& terminator, Code& code);
  void run_loop(Step& step);
  void run_repeat(Step& step);
  void run_if_else(Step& step);
  void run_lookup(const Step& step) const;
  void run_cross_lane(const Step& step);
  void run_pick(const Step& step);
  void run_lane_query(const Step& step);
  void run_access(const Instruction& access);
  Scalar updated(const Instruction& access, Scalar old, int lane);

  const Function& function_;
  size_t batch_;
  size_t count_ = 0;
  /// By value, as is the next.
  std::vector<size_t> offsets_;
  std::vector<std::span<std::byte>> buffers_;
  std::vector<std::byte> registers_;
  std::vector<Tensor> allocations_;
  const Instruction* stop_ = nullptr;
  /// Room for a phi's work.
  std::vector<std::byte> arrived_;
  std::vector<std::byte> merged_;
  Code code_;
};

} // namespace sennit::kernel
