// Walks protobuf messages where they lie, so that large fields are never copied and no descriptors
// are registered in the process.
#pragma once

#include "base/arithmetic.hpp"
#include "io/bytes.hpp"

#include <functional>
#include <string>
#include <vector>

namespace sennit::io::protobuf {

/// One field of a message. Reading it as something that its wire type cannot hold throws an
/// invalid-input error.
class Field {
public:
  /// Takes the field off the front of `message`.
  static Field take(Bytes& message);

  int number() const;
  int64_t integer() const;
  float real() const;
  /// A nested message, or a field of type `bytes`.
  Bytes bytes() const;
  std::string string() const;

  /// For a repeated integer field, packed or not.
  void append_integers(std::vector<int64_t>& integers) const;
  /// The elements that this part of a repeated `float` or `double` field holds, packed or not.
  Bytes fixed_elements(size_t element_bytes) const;

private:
  Bytes payload_as(int wire_type) const;

  uint32_t tag_ = 0;
  Bytes payload_;
};

/// Visits the fields in their order. Nested messages are left to the caller, so nothing recurses.
void for_each_field(Bytes message, const std::function<void(const Field&)>& visit);

} // namespace sennit::io::protobuf
