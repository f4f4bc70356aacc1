// A model keeps the working memory that its recent runs needed, and no more.
#include "runtime/workspace.hpp"
#include "support/run.hpp"

#include <thread>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;
using runtime::Workspace;

runtime::SharedStage stage_for(int64_t rows) {
  Net net;
  const NodeId x = net.floats({1, 16, rows, 512});
  return shared_compiler().compile(net.finish({net.convolve(net.leaky(net.convolve(x, 16)), 16)}));
}

size_t arena_of(const runtime::SharedStage& stage) {
  return stage->arena_bytes.value;
}

TEST(Workspace, KeepsAnArenaOnlyForRunsThatNeedIt) {
  const runtime::SharedStage large = stage_for(512);
  const runtime::SharedStage small = stage_for(8);
  const Workspace::Clock::time_point start;
  Workspace workspace;
  for (const auto& [stage, time] : {std::pair(large, start + 1s), std::pair(small, start + 5s)}) {
    workspace.runner_for(stage);
    workspace.finish_run(time);
  }
  Workspace unneeded;
  workspace.give_up_unneeded(start, unneeded);
  EXPECT_EQ(workspace.bytes(), arena_of(large));
  workspace.give_up_unneeded(start + 2s, unneeded);
  workspace.runner_for(small);
  EXPECT_EQ(workspace.bytes(), arena_of(small));
}

TEST(Workspace, OfAnIdleModelIsFreedWithoutAnotherCall) {
  runtime::WorkspacePool pool(10ms);
  const runtime::SharedStage stage = stage_for(512);
  runtime::WorkspacePool::Loan loan = pool.borrow();
  loan.front().runner_for(stage);
  pool.give_back(std::move(loan));
  // The runner holds its stage.
  for (int look = 0; look < 6000 && stage.use_count() > 1; ++look) {
    std::this_thread::sleep_for(10ms);
  }
  EXPECT_EQ(pool.borrow().front().bytes(), 0);
}

} // namespace
} // namespace sennit::test
