// Prints structured values for dumps and text forms: `{taps=3 pads=[1, 1] name="a"}`.
#pragma once

#include "base/element.hpp"
#include "base/fields.hpp"
#include "base/text.hpp"

#include <array>
#include <charconv>
#include <optional>
#include <variant>

namespace sennit {

/// Names come from files, so whatever could end the string or the line, or drive a terminal, is
/// written as a backslash and two hexadecimal digits.
std::string in_quotes(std::string_view name);

template <typename T>
std::string spell(const T& value);

/// " name=value" for each member. A nested struct leaves out default numbers and absent values.
template <Reflected T>
std::string spell_fields(const T& object, bool is_nested = false) {
  std::string spelled;
  const T defaults{};
  for_each_field(object, [&]<typename Member>(std::string_view name, const Member& member) {
    bool is_default = false;
    if constexpr (std::is_arithmetic_v<Member>) {
      for_each_field(defaults, [&](std::string_view other, const auto& usual) {
        if constexpr (std::is_same_v<decltype(usual), const Member&>) {
          is_default = is_default || (other == name && usual == member);
        }
      });
    } else if constexpr (is_instance<Member, std::optional>) {
      is_default = !member;
    }
    spelled += is_nested && is_default ? "" : text(' ', name, '=', spell(member));
  });
  return spelled;
}

/// A number gets the shortest digits that read back as itself.
template <typename T>
std::string spell(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  } else if constexpr (std::is_enum_v<T>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return in_quotes(std::string_view(value));
  } else if constexpr (is_instance<T, std::optional>) {
    return value ? spell(*value) : "none";
  } else if constexpr (std::ranges::range<T>) {
    std::vector<std::string> items;
    items.reserve(std::size(value));
    for (const auto& item : value) {
      items.push_back(spell(item));
    }
    return text('[', join(items), ']');
  } else if constexpr (requires(std::ostream& out) { out << value; }) {
    return text(value);
  } else {
    return text('{', spell_fields(value, true).erase(0, 1), '}');
  }
}

} // namespace sennit
