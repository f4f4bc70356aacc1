// The one denormal mode that kernels, constant folding and the evaluator share.
#pragma once

#include <cstdint>

namespace sennit {

/// While it lives, this thread treats denormal floats as zero, which spares kernels the slow path
/// of the hardware. It then restores the mode that it found.
class FlushDenormals {
public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

private:
  std::uint64_t saved_;
};

} // namespace sennit
