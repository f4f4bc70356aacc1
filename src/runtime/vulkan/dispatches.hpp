// A Vulkan program as plain data: compute shaders, and the dispatches that run them.
#pragma once

#include "base/digest.hpp"
#include "runtime/space.hpp"

#include <array>
#include <functional>
#include <vector>

namespace sennit::vulkan {

using runtime::Space;

/// Bytes that never change, such as packed weights. Equal keys stand for equal bytes, so that an
/// executor makes and uploads them once for all plans.
struct DeviceConstant {
  Digest key;
  size_t bytes = 0;
  /// Writes them into zeroed memory.
  std::function<void(std::byte* destination)> fill;
};

/// One storage buffer of a dispatch. It starts on the device's offset alignment, and keeps within
/// its range limit. Its length is rounded up to whole words, which buffers must leave room for.
struct BufferRange {
  Space space = Space::arena;
  /// Which input, output or entry of `ProgramDescription::constants`.
  size_t index = 0;
  size_t offset = 0;
  size_t bytes = 0;
  bool is_written = false;
};

/// Its entry point is "main", with storage buffers from binding 0 of set 0 on, and no others.
struct ComputeShader {
  Digest key;
  std::vector<uint32_t> words;
  size_t buffers = 0;
  size_t push_words = 0;
};

struct Dispatch {
  /// The step of the schedule that this is all or a part of.
  size_t step = 0;
  size_t shader = 0;
  std::vector<BufferRange> buffers;
  std::vector<uint32_t> push_constants;
  /// Within the device's limits.
  std::array<uint32_t, 3> groups{1, 1, 1};
};

struct ProgramDescription {
  std::vector<ComputeShader> shaders;
  std::vector<DeviceConstant> constants;
  /// In order. One depends on an earlier one if their ranges overlap and either is written.
  std::vector<Dispatch> dispatches;
  size_t arena_bytes = 0;
};

} // namespace sennit::vulkan
