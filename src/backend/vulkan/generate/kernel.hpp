// What a generator makes: a function, and everything that a dispatch of it needs.
#pragma once

#include "kernel/ir.hpp"
#include "runtime/vulkan/dispatches.hpp"

namespace sennit::vulkan {

struct Kernel {
  /// With the parameters that `emit/layout.hpp` describes, and legal for SPIR-V.
  kernel::Function function;
  /// For people, such as "convolution 3x3".
  std::string kind;
  /// The fields of a product's algorithm, as text.
  std::string choice;
  bool only_moves = false;
  /// For a shader, as in `backend::StepSummary`.
  int64_t selects = 0;
  int64_t mask_operations = 0;
  /// As in `ShaderLayout`.
  bool shares_buffers = false;
  bool is_coherent = false;
  bool preserves_denormals = false;
  /// The very bytes that each buffer parameter reaches. A constant's index is into `constants`.
  std::vector<BufferRange> buffers;
  std::vector<DeviceConstant> constants;
  int64_t groups = 1;
  int64_t group_size = 1;
};

} // namespace sennit::vulkan
