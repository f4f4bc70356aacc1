// Builds protobuf messages field by field, without descriptors.
#pragma once

#include "io/bytes.hpp"

#include <array>
#include <bit>
#include <string>

namespace sennit::io::protobuf {

class Message {
public:
  Message& add(int field, int64_t value) { return append(field << 3).append(value); }
  Message& add(int field, float value) {
    constexpr int fixed32 = 5;
    append(field << 3 | fixed32);
    const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
    content_.append(bytes.data(), bytes.size());
    return *this;
  }
  Message& add(int field, std::string_view text) {
    constexpr int length_delimited = 2;
    append(field << 3 | length_delimited).append(text.size());
    content_ += text;
    return *this;
  }
  Message& add(int field, const Message& nested) { return add(field, nested.content_); }
  /// A repeated field, not packed.
  template <typename List>
  Message& add_each(int field, const List& values) {
    for (const auto& value : values) {
      add(field, value);
    }
    return *this;
  }

  Bytes bytes() const { return std::as_bytes(std::span(content_)); }

private:
  /// As a varint.
  Message& append(uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
      content_ += static_cast<char>(number | 0x80);
    }
    content_ += static_cast<char>(number);
    return *this;
  }

  std::string content_;
};

} // namespace sennit::io::protobuf
