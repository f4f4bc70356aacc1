#include "runtime/cpu/team_trials.hpp"

#include <algorithm>

namespace sennit::cpu {
namespace {

/// The first ones move the data between the caches, and wake the workers.
constexpr int64_t trial_runs = 4;
constexpr int64_t longest_period = 1024;
/// A team's overhead is a small part of anything longer.
constexpr std::chrono::microseconds longest_tried{150};

} // namespace

bool TeamTrials::is_on_trial() const {
  return run_ >= period_ - trial_runs;
}

void TeamTrials::record(Duration time) {
  if (run_ >= period_ - 2 * trial_runs) {
    Duration& best = best_.at(is_on_trial() ? 1 : 0);
    best = std::min(best, time);
  }
  ++run_;
  if (prefers_team_ && run_ == period_ - trial_runs && best_[0] > longest_tried) {
    *this = {};
  } else if (run_ == period_) {
    const bool switches = best_[1] < best_[0];
    prefers_team_ = prefers_team_ != switches;
    period_ = switches ? 8 * trial_runs : std::min(4 * period_, longest_period);
    run_ = 0;
    best_.fill(Duration::max());
  }
}

} // namespace sennit::cpu
