// Choosing between one thread and the team, from made-up times.
#include "runtime/cpu/team_trials.hpp"

#include <gtest/gtest.h>

namespace sennit::test {
namespace {

/// Of a thousand runs.
int runs_with_team(cpu::TeamTrials& trials, int alone_us, int team_us) {
  int count = 0;
  for (int run = 0; run < 1000; ++run) {
    count += trials.wants_team() ? 1 : 0;
    trials.record(std::chrono::microseconds(trials.wants_team() ? team_us : alone_us));
  }
  return count;
}

TEST(TeamTrials, FollowTheFasterWay) {
  cpu::TeamTrials trials;
  EXPECT_LT(runs_with_team(trials, 10, 15), 30);
  runs_with_team(trials, 60, 35);
  EXPECT_GT(runs_with_team(trials, 60, 35), 970);
}

TEST(TeamTrials, NeverRunALongProgramAlone) {
  cpu::TeamTrials trials;
  EXPECT_EQ(runs_with_team(trials, 1000, 2000), 1000);
}

} // namespace
} // namespace sennit::test
