// Decodes protobuf's wire format with the library's coded stream.
#include "io/protobuf.hpp"

#include "base/error.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <cstring>

namespace sennit::io::protobuf {
namespace {

using Wire = google::protobuf::internal::WireFormatLite;

/// A stream spans less than 2 GB, so each number gets its own, and a message may have any size.
uint64_t take_varint(Bytes& bytes) {
  constexpr size_t longest_varint = 10;
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const std::uint8_t*>(bytes.data()),
      static_cast<int>(std::min(bytes.size(), longest_varint)));
  uint64_t value = 0;
  require(stream.ReadVarint64(&value), "a protobuf number is cut short");
  bytes = bytes.subspan(stream.CurrentPosition());
  return value;
}

/// The size of the payload that starts `message`, after taking any length prefix off it.
uint64_t take_payload_size(uint32_t tag, Bytes& message) {
  switch (Wire::GetTagWireType(tag)) {
  case Wire::WIRETYPE_VARINT: {
    Bytes rest = message;
    take_varint(rest);
    return message.size() - rest.size();
  }
  case Wire::WIRETYPE_FIXED32:
    return Wire::kFixed32Size;
  case Wire::WIRETYPE_FIXED64:
    return Wire::kFixed64Size;
  case Wire::WIRETYPE_LENGTH_DELIMITED:
    return take_varint(message);
  default:
    fail_invalid("a protobuf field has the unknown wire type ", Wire::GetTagWireType(tag));
  }
}

bool is_packed(uint32_t tag) {
  return Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED;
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
  return Wire::GetTagFieldNumber(tag_);
}

Bytes Field::payload_as(int wire_type) const {
  const int actual = Wire::GetTagWireType(tag_);
  require(actual == wire_type, "protobuf field ", number(), " has wire type ", actual,
          ", expected ", wire_type);
  return payload_;
}

int64_t Field::integer() const {
  Bytes payload = payload_as(Wire::WIRETYPE_VARINT);
  return static_cast<int64_t>(take_varint(payload));
}

float Field::real() const {
  float value = 0;
  std::memcpy(&value, payload_as(Wire::WIRETYPE_FIXED32).data(), sizeof value);
  return value;
}

Bytes Field::bytes() const {
  return payload_as(Wire::WIRETYPE_LENGTH_DELIMITED);
}

std::string Field::string() const {
  return std::string(as_text(bytes()));
}

void Field::append_integers(std::vector<int64_t>& integers) const {
  Bytes rest = is_packed(tag_) ? payload_ : payload_as(Wire::WIRETYPE_VARINT);
  while (!rest.empty()) {
    integers.push_back(static_cast<int64_t>(take_varint(rest)));
  }
}

Bytes Field::fixed_elements(size_t element_bytes) const {
  if (!is_packed(tag_)) {
    return payload_as(element_bytes == Wire::kFixed32Size ? Wire::WIRETYPE_FIXED32
                                                          : Wire::WIRETYPE_FIXED64);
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
