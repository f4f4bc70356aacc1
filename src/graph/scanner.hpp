// Reads the words, numbers and quoted strings of one line of the text form.
#pragma once

#include "base/error.hpp"

#include <charconv>

namespace sennit::graph {

/// Skips blanks before each token, and throws an invalid-input error at one that does not fit.
class Scanner {
public:
  explicit Scanner(std::string_view line) : rest_(line) {}

  /// Whether nothing but a comment is left.
  bool at_end();
  /// Takes `token` if it comes next.
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// Letters, digits and underscores.
  std::string_view word();
  /// Inside the quotes, a backslash and two hexadecimal digits stand for a byte.
  std::string quoted();

  template <typename Number>
  Number number() {
    skip_blanks();
    Number value{};
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) {
      refuse("a number in range");
    }
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  /// Calls `read_item` for each item between `open` and `close`.
  template <typename ReadItem>
  void list(std::string_view open, std::string_view separator, std::string_view close,
            ReadItem read_item) {
    expect(open);
    for (bool is_first = true; !accept(close); is_first = false) {
      expect(is_first ? "" : separator);
      read_item();
    }
  }

  [[noreturn]] void refuse(std::string_view expected);

private:
  void skip_blanks();
  char escaped_byte();

  std::string_view rest_;
};

} // namespace sennit::graph
