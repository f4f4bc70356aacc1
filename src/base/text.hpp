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

/// Refers to anything that can be printed. With the types erased, the thousands of error messages
/// share one function, instead of each expanding to stream code of its own.
class Printable {
public:
  Printable(const char* string) : object_(string), print_(print_string) {}
  template <typename T>
  Printable(const T& object) : object_(&object), print_(print_object<T>) {}

  void print(std::ostream& out) const { print_(out, object_); }

private:
  static void print_string(std::ostream& out, const void* string);
  template <typename T>
  static void print_object(std::ostream& out, const void* object) {
    out << *static_cast<const T*>(object);
  }

  const void* object_;
  void (*print_)(std::ostream&, const void*);
};

std::string concatenate(std::initializer_list<Printable> parts);

/// Everything printed in a row.
template <typename... Parts>
std::string text(const Parts&... parts) {
  return concatenate({parts...});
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
