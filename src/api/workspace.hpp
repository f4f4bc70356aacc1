// The working memory that a `CompiledModel` lends to each of its runs.
#pragma once

#include "api/stage_cache.hpp"

namespace sennit::api {

/// For one thread at a time. On the CPU all stages share one arena, since nothing in it outlasts a
/// stage; so a new shape finds its pages in place.
class Workspace {
public:
  /// It lasts until the next call.
  Runner& runner_for(const SharedStage& stage);

private:
  std::shared_ptr<std::byte> arena_;
  size_t arena_bytes_ = 0;
  /// The most recently used first. Each keeps its stage alive.
  std::list<std::pair<SharedStage, std::unique_ptr<Runner>>> runners_;
};

/// Threads may share it.
class WorkspacePool {
public:
  /// A workspace as a list of one, so that borrowing and giving back allocate nothing. One that is
  /// not given back, as after a failure, is freed.
  using Loan = std::list<Workspace>;

  Loan borrow();
  void give_back(Loan loan);

private:
  std::mutex mutex_;
  std::list<Workspace> idle_;
};

} // namespace sennit::api
