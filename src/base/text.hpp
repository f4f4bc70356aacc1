// Building strings from values.
#pragma once

#include <sennit/tensor.hpp>

#include <sstream>
#include <string>
#include <string_view>

namespace sennit {

std::ostream& operator<<(std::ostream& out, ElementType type);
std::ostream& operator<<(std::ostream& out, const TensorType& type);
/// Prints "[1x3x8x8]".
std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// Everything printed in a row.
template <typename... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  ((out << parts), ...);
  return std::move(out).str();
}

template <typename Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined += text(before, item);
    before = separator;
  }
  return joined;
}

} // namespace sennit
