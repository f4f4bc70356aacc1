// Times the steps of a program by the device's timestamps.
#pragma once

#include "runtime/vulkan/bound_program.hpp"

#include <sennit/reports.hpp>

namespace sennit::vulkan {

class StepTimer {
public:
  /// `program` must outlive it. `timestamp_bits` are those of the queue that will run it.
  StepTimer(const Program& program, uint32_t timestamp_bits);

  /// Every dispatch of `bound`, one after the other, each followed by a barrier.
  void record(VkCommandBuffer commands, const BoundProgram& bound) const;
  /// The milliseconds of each dispatch in the last run of those commands, which has ended.
  std::vector<double> read() const;

private:
  const Program& program_;
  uint32_t timestamp_bits_;
  uint32_t count_;
  Buffer ticks_;
  Owned<VkQueryPool> timestamps_;
};

/// Adds up the milliseconds of the dispatches that each of so many steps has.
std::vector<StepTime> sum_by_step(const Program& program, std::span<const double> durations,
                                  size_t steps);

} // namespace sennit::vulkan
