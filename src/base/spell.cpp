#include "base/spell.hpp"

namespace sennit {

std::string in_quotes(std::string_view name) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result = "\"";
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code == 0x7f || letter == '"' || letter == '\\') {
      result += {'\\', digits[code / 16], digits[code % 16]};
    } else {
      result += letter;
    }
  }
  return result + '"';
}

} // namespace sennit
