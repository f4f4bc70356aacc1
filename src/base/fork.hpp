// Keeps `fork` out of critical sections. A child inherits locks, but not the threads that hold
// them.
//
// A fork first waits for the long sections, while runs go on, and then for the locks that runs take
// for a moment. It never waits for a run.
#pragma once

#include <mutex>
#include <sennit/export.h>

namespace sennit {

/// Long work that takes locks or initializes statics, ours or LLVM's: loading and compiling. It
/// covers the workers that help the thread. Sections nest, but none starts under a `ForkSafeMutex`.
class SENNIT_API CompilerSection {
public:
  /// Waits while a fork is under way, unless the thread's `StopScope` makes it throw.
  CompilerSection();
  ~CompilerSection();
  CompilerSection(const CompilerSection&) = delete;
  CompilerSection& operator=(const CompilerSection&) = delete;
};

/// A mutex that no child of a fork finds locked. It is to be held briefly.
class SENNIT_API ForkSafeMutex {
public:
  void lock();
  void unlock();

private:
  std::mutex mutex_;
};

} // namespace sennit
