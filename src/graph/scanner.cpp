// The tokens of the text form.
#include "graph/scanner.hpp"

#include <algorithm>
#include <cctype>

namespace sennit::graph {

bool Scanner::at_end() {
  skip_blanks();
  return rest_.empty() || rest_.starts_with("//");
}

bool Scanner::accept(std::string_view token) {
  skip_blanks();
  if (!rest_.starts_with(token)) {
    return false;
  }
  rest_.remove_prefix(token.size());
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) {
    refuse(text('\'', token, '\''));
  }
}

std::string_view Scanner::word() {
  skip_blanks();
  const auto in_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  const std::string_view found(rest_.begin(), std::ranges::find_if_not(rest_, in_word));
  if (found.empty()) {
    refuse("a word");
  }
  rest_.remove_prefix(found.size());
  return found;
}

std::string Scanner::quoted() {
  expect("\"");
  std::string contents;
  while (!rest_.empty() && rest_.front() != '"') {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    contents += letter == '\\' ? escaped_byte() : letter;
  }
  expect("\"");
  return contents;
}

void Scanner::refuse(std::string_view expected) {
  constexpr size_t most_shown = 24;
  fail_invalid("expected ", expected, ", got ",
               at_end() ? "the end of the line" : text('\'', rest_.substr(0, most_shown), '\''));
}

void Scanner::skip_blanks() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r"), rest_.size()));
}

char Scanner::escaped_byte() {
  const std::string_view digits = rest_.substr(0, 2);
  unsigned char code = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
  if (end - digits.data() != 2) {
    refuse("two hexadecimal digits");
  }
  rest_.remove_prefix(2);
  return static_cast<char>(code);
}

} // namespace sennit::graph
