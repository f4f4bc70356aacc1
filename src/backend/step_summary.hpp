// What a back end tells about the kernel that it made for a step.
#pragma once

#include <cstdint>
#include <string>

namespace sennit::plan {

struct StepSummary {
  std::string kind;
  std::string kernel;
  double flops = 0;
  bool is_copy = false;
  /// For a shader: the selects and the and/or operations that predication added.
  int64_t selects = 0;
  int64_t mask_operations = 0;
};

} // namespace sennit::plan
