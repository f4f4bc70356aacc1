// What a generator makes: a function, and everything that a dispatch of it needs.
#pragma once

#include "backend/vulkan/emit/layout.hpp"
#include "base/size.hpp"
#include "kernel/ir.hpp"
#include "runtime/vulkan/dispatches.hpp"

namespace sennit::vulkan {

/// The very bytes that a buffer parameter reaches. A constant's index is into the kernel's.
struct KernelBuffer {
  Range<Size> range;
  /// As in `BufferLayout`.
  int64_t alignment = widest_access;
};

struct Kernel {
  /// With the parameters that `emit/layout.hpp` describes, and legal for SPIR-V.
  kernel::Function function;
  /// For people, such as "convolution 3x3".
  std::string kind;
  /// The fields of its algorithm, as text.
  std::string choice;
  bool only_moves = false;
  /// For a shader, as in `backend::StepSummary`.
  int64_t selects = 0;
  int64_t mask_operations = 0;
  /// As in `ShaderLayout`.
  bool shares_buffers = false;
  bool is_coherent = false;
  bool preserves_denormals = false;
  std::vector<KernelBuffer> buffers;
  std::vector<DeviceConstant> constants;
  /// The values of its i32 parameters after the coordinates.
  Sizes arguments;
  Size groups = 1;
  int64_t group_size = 1;
  /// As in `ComputeShader`.
  int64_t subgroup_size = 0;
  /// As `ProductChoice::key`.
  std::optional<Digest> product;
};

} // namespace sennit::vulkan
