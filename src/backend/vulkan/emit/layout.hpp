// How a shader gets the parameters of its kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace sennit::vulkan {

inline constexpr std::int64_t word_bytes = 4;
/// In bytes. Bindings start on a multiple of this, so that an aligned element stays aligned.
inline constexpr std::int64_t widest_access = 16;

/// A kernel starts with these parameters, all i32. Buffers and i32 arguments follow, in any order.
/// Workgroups and their invocations are numbered along one axis.
enum class Coordinate : std::uint8_t { group, invocation, subgroup, subgroups, subgroup_lane };

inline constexpr std::size_t coordinate_count = 5;

/// Where a buffer parameter points.
struct BufferLayout {
  /// Several may share one.
  std::uint32_t binding = 0;
  /// Its offset in bytes is this push constant, or else `offset`.
  std::optional<std::uint32_t> push_word;
  std::uint32_t offset = 0;
  /// A power of two, up to the widest access, that divides the offset.
  std::int64_t alignment = 1;
  /// Whether anything in the binding is.
  bool is_written = false;
};

struct ShaderLayout {
  std::int64_t group_size = 1;
  std::vector<BufferLayout> buffers;
  /// The first push constant is the number of the dispatch's first workgroup, and the kernel's
  /// arguments are the next.
  std::uint32_t push_words = 1;
  /// Whether invocations may read what others store to buffers, or store under several types.
  bool shares_buffers = false;
  /// Whether that holds even between workgroups.
  bool is_coherent = false;
  /// Whether to ask the device for denormal floats, if it has them.
  bool preserves_denormals = false;
};

} // namespace sennit::vulkan
