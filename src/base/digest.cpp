#include "base/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>

namespace sennit {

Digest Digest::of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Digest Digest::unique() {
  static std::atomic<std::uint64_t> issued{0};
  return {0, ++issued};
}

std::string Digest::hex() const {
  std::array<char, 33> digits{};
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64 "%016" PRIx64, high, low);
  return digits.data();
}

} // namespace sennit
