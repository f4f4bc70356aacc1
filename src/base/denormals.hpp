// Chooses how this thread's floats treat denormal numbers.
#pragma once

#include <cstdint>

namespace sennit {

/// While it lives, this thread keeps denormals as IEEE 754 says, or flushes
/// them, whatever mode the application had chosen. It then restores that mode.
class DenormalMode {
public:
  /// Flushing treats denormal operands and results as zero, which spares the hardware's slow path.
  explicit DenormalMode(bool flushes);
  ~DenormalMode();
  DenormalMode(const DenormalMode&) = delete;
  DenormalMode& operator=(const DenormalMode&) = delete;

  /// Costs nothing unless it changes the mode.
  void set(bool flushes);

private:
  std::uint64_t saved_;
  std::uint64_t current_;
};

} // namespace sennit
