#include "page/markup.hpp"

#include "base/text.hpp"
#include "format.hpp"

namespace sennit::cli {
namespace {

std::string escaped(std::string_view raw) {
  constexpr std::string_view special = "<>&\"'";
  std::string result;
  for (const char byte : printable(raw)) {
    if (special.find(byte) == std::string_view::npos) {
      result += byte;
    } else {
      result += text("&#", int{byte}, ';');
    }
  }
  return result;
}

} // namespace

Attribute::Attribute(const char* key, double number) : name(key), value(text(number)) {}

Markup::Markup(const std::string& raw_text) : source_(escaped(raw_text)) {}

Markup::Markup(const char* tag, std::initializer_list<Attribute> attributes, const Markup& content)
    : source_(text('<', tag)) {
  for (const Attribute& attribute : attributes) {
    source_ += text(' ', attribute.name, "=\"", escaped(attribute.value), '"');
  }
  source_ += text('>', content.source_, "</", tag, '>');
}

Markup& Markup::operator+=(const Markup& next) {
  source_ += next.source_;
  return *this;
}

Markup Markup::tooltip(std::initializer_list<std::string> lines) {
  Markup content;
  for (const std::string& line : lines) {
    if (!line.empty()) {
      content.source_ += (content.source_.empty() ? "" : "\n") + escaped(line);
    }
  }
  return {"title", {}, content};
}

} // namespace sennit::cli
