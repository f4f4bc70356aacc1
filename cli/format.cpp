#include "format.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <iomanip>

namespace sennit::cli {
namespace {

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

bool is_harmless(char32_t code) {
  const auto within = [code](char32_t first, char32_t last) {
    return code >= first && code <= last;
  };
  const bool control = code < 0x20 || within(0x7f, 0x9f);
  const bool breaks_or_reorders = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  const bool no_character = within(0xd800, 0xdfff) || code > 0x10ffff;
  return !control && !breaks_or_reorders && !no_character;
}

/// The length of the first character, or 0 if it is malformed or not to be shown.
size_t harmless_length(std::string_view raw) {
  const auto lead = static_cast<unsigned char>(raw.front());
  const size_t length = std::countl_one(lead);
  if (length == 0) {
    return is_harmless(lead) ? 1 : 0;
  }
  if (length == 1 || length > 4 || length > raw.size()) {
    return 0;
  }
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : raw.substr(1, length - 1)) {
    if (!is_continuation(byte)) {
      return 0;
    }
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 3> least_of_length{0x80, 0x800, 0x10000};
  return code >= least_of_length[length - 2] && is_harmless(code) ? length : 0;
}

} // namespace

std::string printable(std::string_view raw) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  while (!raw.empty()) {
    const size_t length = harmless_length(raw);
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(raw.front());
      shown += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    }
    shown += raw.substr(0, length);
    raw.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

size_t character_count(std::string_view valid) {
  return valid.size() - std::ranges::count_if(valid, is_continuation);
}

std::string shortened(std::string_view valid, size_t limit) {
  if (character_count(valid) <= limit) {
    return std::string(valid);
  }
  size_t start = valid.size();
  for (size_t kept = 1; kept < limit; kept += is_continuation(valid[start]) ? 0 : 1) {
    --start;
  }
  return text("…", valid.substr(start));
}

std::string fixed(double value, int decimals) {
  return text(&std::fixed, std::setprecision(decimals), value);
}

std::string format_bytes(size_t bytes) {
  constexpr std::array units{" B", " KiB", " MiB", " GiB", " TiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) {
    amount /= 1024;
  }
  return fixed(amount, unit == 0 ? 0 : 1) + units[unit];
}

std::string format_milliseconds(double milliseconds) {
  const int decimals = milliseconds < 1 ? 3 : milliseconds < 10 ? 2 : milliseconds < 100 ? 1 : 0;
  return fixed(milliseconds, decimals) + " ms";
}

std::string format_share(double share) {
  return fixed(100 * share, 1) + '%';
}

std::string counted(size_t count, std::string_view noun) {
  return text(count, ' ', noun, count == 1 ? "" : "s");
}

} // namespace sennit::cli
