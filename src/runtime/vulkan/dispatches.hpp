// A Vulkan program as plain data: compute shaders, and the dispatches that run them.
#pragma once

#include "base/digest.hpp"
#include "base/formula.hpp"
#include "runtime/space.hpp"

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
template <typename Number>
struct Range {
  Space space = Space::arena;
  /// Which input, output or entry of `ProgramDescription::constants`.
  size_t index = 0;
  Number offset = 0;
  Number bytes = 0;
  bool is_written = false;
};

using BufferRange = Range<size_t>;

/// Its entry point is "main", with storage buffers from binding 0 of set 0 on, and no others.
struct ComputeShader {
  Digest key;
  std::vector<uint32_t> words;
  size_t buffers = 0;
  /// The first is the number of the dispatch's first workgroup.
  size_t push_words = 1;
  /// 0 leaves it to the driver.
  uint32_t subgroup_size = 0;
};

/// All workgroups of a kernel, in terms of its plan's open sizes.
struct Launch {
  /// The step of the schedule that this is all or a part of.
  size_t step = 0;
  size_t shader = 0;
  std::vector<Range<Formula>> buffers;
  /// The push constants after the first.
  std::vector<Formula> arguments;
  Formula groups = 1;
};

struct Work {
  /// In order. One depends on an earlier one if their ranges overlap and either is written.
  std::vector<Launch> launches;
  Formula arena_bytes;
  std::vector<Formula> input_bytes;
  std::vector<Formula> output_bytes;
};

struct ProgramDescription {
  std::vector<ComputeShader> shaders;
  std::vector<DeviceConstant> constants;
  Work work;
};

/// A launch for one shape, or as much of it as the device takes at once.
struct Dispatch {
  size_t step = 0;
  size_t shader = 0;
  std::vector<BufferRange> buffers;
  std::vector<uint32_t> push_constants;
  uint32_t groups = 1;
};

} // namespace sennit::vulkan
