// 128-bit content hashes, the keys of every cache.
#pragma once

#include <compare>
#include <cstdint>
#include <sennit/export.h>
#include <string>
#include <string_view>

namespace sennit {

struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  SENNIT_API static Digest of(std::string_view bytes);
  /// A digest that equals no other in this process: an identity for data too large to hash.
  SENNIT_API static Digest unique();

  /// 32 hexadecimal digits.
  SENNIT_API std::string hex() const;
  auto operator<=>(const Digest&) const = default;
};

} // namespace sennit
