// Looking at the bytes of a file without reading past their end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace sennit::io {

using Bytes = std::span<const std::byte>;

/// Read-only bytes, and what keeps them alive.
struct SharedBytes {
  Bytes bytes;
  std::shared_ptr<const void> owner;
};

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

enum class ByteOrder { little, big };

/// The integer of `size` bytes at `offset`, unless it lies outside.
inline std::optional<std::uint64_t> read_unsigned(Bytes bytes, std::size_t offset, std::size_t size,
                                                  ByteOrder order = ByteOrder::little) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    return std::nullopt;
  }
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t place = order == ByteOrder::big ? i : size - 1 - i;
    value = value << 8 | std::to_integer<std::uint64_t>(bytes[offset + place]);
  }
  return value;
}

} // namespace sennit::io
