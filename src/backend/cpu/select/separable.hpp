// Divides a pointwise and a depthwise convolution into tasks that hold the maps between them.
#pragma once

#include "backend/cpu/select/direct.hpp"

namespace sennit::cpu {

/// A task is a rectangle of outputs and a range of the pointwise panels.
struct SeparableChoice {
  /// Its block is the largest rectangle of inputs that a task sees.
  DirectChoice pointwise;
  Size row_parts = 1;
  Size column_parts = 1;
  SENNIT_FIELDS(pointwise, row_parts, column_parts)
};

SeparableChoice choose_separable(const backend::SeparableProblem& problem,
                                 const Settings& settings);

} // namespace sennit::cpu
