// Forking a process in which other threads use Sennit.
#pragma once

#include <sennit/export.h>

namespace sennit {

/// `fork` waits by itself until no thread loads or compiles, and never for a run. A program that
/// holds a lock of its own across `fork`, as an interpreter does, can do that waiting before it
/// takes the lock: the constructor waits, and other threads start no such work while it lives.
///
/// It belongs to the thread that forks, and is destroyed in both the parent and the child.
class SENNIT_API ForkScope {
public:
  ForkScope();
  ~ForkScope();
  ForkScope(const ForkScope&) = delete;
  ForkScope& operator=(const ForkScope&) = delete;
};

} // namespace sennit
