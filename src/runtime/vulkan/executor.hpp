// Runs a program on tensors in the host's memory, on a device of Sennit's own.
#pragma once

#include "runtime/vulkan/commands.hpp"
#include "runtime/vulkan/step_timer.hpp"
#include <sennit/sennit.hpp>

namespace sennit::vulkan {

/// Owns the memory and the commands of one run at a time.
class Executor {
public:
  /// `program` must outlive the executor.
  explicit Executor(const Program& program);

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  /// Runs the dispatches one after the other, and gives the milliseconds that each took.
  std::vector<double> profile(std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  /// Fills the arena and the outputs' buffer with NaNs.
  void poison();

  /// Whether the device is still at a run that was stopped. Then the executor must not be
  /// destroyed.
  bool is_busy() const;
  /// Waits until it is not, unless `stop` makes it throw.
  void settle(const StopWord& stop);

private:
  /// All inputs, or all outputs, one after the other.
  struct Port {
    std::vector<size_t> offsets;
    Buffer mapped;
    /// What the shaders use instead, if the device has memory of its own.
    std::optional<Buffer> staged;

    const Buffer& for_shaders() const { return staged ? *staged : mapped; }
    std::vector<Address> addresses() const;
  };

  Port make_port(const std::vector<size_t>& sizes, Memory unstaged, std::string_view purpose) const;
  /// Puts the transfers around the dispatches.
  Commands make_commands(const Recorder& record_dispatches) const;
  void exchange(Commands& commands, std::span<const Tensor> inputs,
                std::span<const Tensor> outputs);

  const Program& program_;
  Buffer arena_;
  Port inputs_;
  Port outputs_;
  BoundProgram bound_;
  Commands commands_;
  // Made by the first profile.
  std::optional<StepTimer> timer_;
  std::optional<Commands> timed_commands_;
};

} // namespace sennit::vulkan
