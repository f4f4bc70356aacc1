// Decodes protobuf's wire format. Its library would add only the reading of a varint, at the price
// of some 80 shared libraries of Abseil in every process.
#include "io/protobuf.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <cstring>

namespace sennit::io::protobuf {
namespace {

/// The low bits of a tag. The field's number follows.
enum WireType : std::uint8_t { varint = 0, fixed64 = 1, length_delimited = 2, fixed32 = 5 };
constexpr uint32_t wire_type_bits = 3;

int wire_type_of(uint32_t tag) {
  return static_cast<int>(tag % (1U << wire_type_bits));
}

/// Seven bits to a byte, the lowest first. The eighth says that more follow.
uint64_t take_varint(Bytes& bytes) {
  constexpr size_t longest_varint = 10;
  uint64_t value = 0;
  for (size_t i = 0; i < std::min(bytes.size(), longest_varint); ++i) {
    const auto byte = std::to_integer<uint64_t>(bytes[i]);
    value |= (byte & 0x7f) << (7 * i);
    if (byte < 0x80) {
      bytes = bytes.subspan(i + 1);
      return value;
    }
  }
  fail_invalid("a protobuf number is cut short");
}

/// The size of the payload that starts `message`, after taking any length prefix off it.
uint64_t take_payload_size(uint32_t tag, Bytes& message) {
  switch (wire_type_of(tag)) {
  case varint: {
    Bytes rest = message;
    take_varint(rest);
    return message.size() - rest.size();
  }
  case fixed32:
    return sizeof(uint32_t);
  case fixed64:
    return sizeof(uint64_t);
  case length_delimited:
    return take_varint(message);
  default:
    fail_invalid("a protobuf field has the unknown wire type ", wire_type_of(tag));
  }
}

bool is_packed(uint32_t tag) {
  return wire_type_of(tag) == length_delimited;
}

} // namespace

Field Field::take(Bytes& message) {
  const uint64_t tag = take_varint(message);
  Field field;
  field.tag_ = static_cast<uint32_t>(tag);
  require(tag == field.tag_ && field.number() > 0, "a protobuf field has the invalid tag ", tag);
  const uint64_t size = take_payload_size(field.tag_, message);
  require(size <= message.size(), "protobuf field ", field.number(), " needs ", size,
          " bytes, but only ", message.size(), " remain");
  field.payload_ = message.first(size);
  message = message.subspan(size);
  return field;
}

int Field::number() const {
  return static_cast<int>(tag_ >> wire_type_bits);
}

Bytes Field::payload_as(int wire_type) const {
  const int actual = wire_type_of(tag_);
  require(actual == wire_type, "protobuf field ", number(), " has wire type ", actual,
          ", expected ", wire_type);
  return payload_;
}

int64_t Field::integer() const {
  Bytes payload = payload_as(varint);
  return static_cast<int64_t>(take_varint(payload));
}

float Field::real() const {
  float value = 0;
  std::memcpy(&value, payload_as(fixed32).data(), sizeof value);
  return value;
}

Bytes Field::bytes() const {
  return payload_as(length_delimited);
}

std::string Field::string() const {
  return std::string(as_text(bytes()));
}

void Field::append_integers(std::vector<int64_t>& integers) const {
  Bytes rest = is_packed(tag_) ? payload_ : payload_as(varint);
  while (!rest.empty()) {
    integers.push_back(static_cast<int64_t>(take_varint(rest)));
  }
}

Bytes Field::fixed_elements(size_t element_bytes) const {
  if (!is_packed(tag_)) {
    return payload_as(element_bytes == sizeof(uint32_t) ? fixed32 : fixed64);
  }
  require(payload_.size() % element_bytes == 0, "protobuf field ", number(), " has ",
          payload_.size(), " bytes, expected a multiple of ", element_bytes);
  return payload_;
}

void for_each_field(Bytes message, const std::function<void(const Field&)>& visit) {
  while (!message.empty()) {
    visit(Field::take(message));
  }
}

} // namespace sennit::io::protobuf
