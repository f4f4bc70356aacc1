// Finds out whether a short program is faster on one thread than on its team. That depends on how
// far apart the cores are and on whether the workers are awake, so only running it can tell.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>

namespace sennit::cpu {

class TeamTrials {
public:
  using Duration = std::chrono::nanoseconds;

  /// For the next run.
  bool wants_team() const { return is_on_trial() != prefers_team_; }
  void record(Duration time);

private:
  bool is_on_trial() const;

  bool prefers_team_ = true;
  /// Runs go in periods, whose last few try the other way.
  int64_t period_ = 8;
  int64_t run_ = 0;
  /// The shortest of the runs before the trial, and of those in it.
  std::array<Duration, 2> best_{Duration::max(), Duration::max()};
};

} // namespace sennit::cpu
