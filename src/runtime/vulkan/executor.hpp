// Runs a program on the host's tensors and on resident ones, on a device of Sennit's own.
#pragma once

#include "runtime/vulkan/commands.hpp"
#include "runtime/vulkan/residence.hpp"
#include "runtime/vulkan/step_timer.hpp"
#include <sennit/sennit.hpp>

namespace sennit::vulkan {

/// Owns the memory and the commands of one run at a time.
class Executor {
public:
  explicit Executor(Program program, std::shared_ptr<const Residence> residence = nullptr);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  const Program& program() const { return program_; }
  /// Goes on with another program, in the same memory as far as that suffices. After a failure
  /// nothing may run until this succeeds.
  void replace(Program program);

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  /// Runs the dispatches one after the other, and gives the milliseconds that each took.
  std::vector<double> profile(std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  /// Fills the arena and the outputs' buffer with NaNs.
  void poison();

  /// Whether the device is still at a run that was stopped. Then the executor must not be
  /// destroyed.
  bool is_busy() const { return commands_ && commands_->is_pending(); }
  /// Waits until it is not, unless `stop` makes it throw.
  void settle(const StopWord& stop);

private:
  /// All inputs, or all outputs, one after the other.
  struct Port {
    struct Member {
      size_t offset = 0;
      size_t bytes = 0;
      /// If set, the tensor is there instead.
      std::shared_ptr<const Buffer> resident;
    };

    std::vector<Member> members;
    std::optional<Buffer> mapped;
    /// What the shaders use instead, if the device has memory of its own.
    std::optional<Buffer> staged;

    void lay_out(const SharedDevice& device, const std::vector<size_t>& sizes, Memory unstaged,
                 std::string_view purpose);
    /// Tells whether any tensor is somewhere else than before.
    bool locate(const Residence& residence, std::span<const Tensor> tensors);
    const Buffer& for_shaders() const { return staged ? *staged : *mapped; }
    std::vector<Address> addresses() const;
    void record_copies(VkCommandBuffer commands, const Buffer& from, const Buffer& to) const;
  };

  void discard_commands();
  void prepare();
  /// Puts the transfers around the dispatches.
  void record(bool is_timed);
  void exchange(std::span<const Tensor> inputs, std::span<const Tensor> outputs, bool is_timed);

  Program program_;
  std::shared_ptr<const Residence> residence_;
  std::optional<Buffer> arena_;
  Port inputs_;
  Port outputs_;
  // For the latest program and places. Only a profile has a timer.
  std::optional<BoundProgram> bound_;
  std::optional<StepTimer> timer_;
  std::optional<Commands> commands_;
};

} // namespace sennit::vulkan
