// Measures how fast this machine multiplies and adds.
#pragma once

#include "backend/cpu/target.hpp"

namespace sennit::cpu {

/// The best of several short runs of f32 multiply-adds that touch no memory, in GFLOP/s.
double measure_peak(const Target& target, int threads);

} // namespace sennit::cpu
