// Runs Sennit's teams on a session's own threads, which would otherwise compete with Sennit's pool.
#pragma once

#include "base/thread_pool.hpp"
#include "ort.hpp"

#include <mutex>

namespace sennit::provider {

/// For as long as the result lives.
HostThreads lend_threads(const Ort::KernelContext& context);

/// How many threads a session has, which ONNX Runtime does not tell.
class SessionThreads {
public:
  /// The first call counts those that turn up for a parallel loop. A count that is too low only
  /// costs speed.
  int count(const Ort::KernelContext& context);

private:
  std::once_flag once_;
  int count_ = 1;
};

} // namespace sennit::provider
