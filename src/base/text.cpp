// Prints the parts of a text, whatever the process's locale.
#include "base/text.hpp"

namespace sennit {

void Printable::print_string(std::ostream& out, const void* string) {
  out << static_cast<const char*>(string);
}

std::string concatenate(std::initializer_list<Printable> parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  for (const Printable& part : parts) {
    part.print(out);
  }
  return std::move(out).str();
}

} // namespace sennit
