// HTML and SVG that is safe by construction: a string can enter it only as escaped text.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace sennit::cli {

struct Attribute {
  Attribute(const char* key, std::string content) : name(key), value(std::move(content)) {}
  Attribute(const char* key, double number);

  const char* name;
  std::string value;
};

class Markup {
public:
  Markup() = default;
  Markup(const std::string& raw_text);
  Markup(const char* raw_text) : Markup(std::string(raw_text)) {}
  /// An element. Tags and the names of attributes are literals of ours.
  Markup(const char* tag, std::initializer_list<Attribute> attributes, const Markup& content = {});
  /// What an SVG element shows under the pointer. Empty lines are left out.
  static Markup tooltip(std::initializer_list<std::string> lines);

  Markup& operator+=(const Markup& next);
  friend Markup operator+(Markup first, const Markup& second) { return std::move(first += second); }

  const std::string& source() const { return source_; }

private:
  std::string source_;
};

} // namespace sennit::cli
