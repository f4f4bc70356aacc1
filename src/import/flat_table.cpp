// The only user of the FlatBuffers library: every address passes its verifier before it is read.
#include "import/flat_table.hpp"

#include "base/error.hpp"

#include <flatbuffers/table.h>
#include <flatbuffers/verifier.h>

namespace sennit::import {
namespace {

using flatbuffers::uoffset_t;

/// Any number of offsets may lead to one object, so a small file could stand for a vast one.
constexpr size_t most_repeats = 64;
constexpr size_t spare_bytes = 1 << 24;

const uint8_t* raw(const std::byte* address) {
  return reinterpret_cast<const uint8_t*>(address);
}

flatbuffers::Verifier verifier_of(io::Bytes buffer) {
  // Older writers place a buffer at any offset in its file, and a large file goes on past its end.
  const flatbuffers::Verifier::Options options{.check_alignment = false};
  return flatbuffers::Verifier(raw(buffer.data()), std::min(buffer.size(), options.max_size - 1),
                               options);
}

void require_intact(bool is_verified, std::string_view part) {
  require(is_verified, "the file is damaged or cut short: ", part, " fails verification");
}

/// `address` holds an offset.
const std::byte* follow(io::Bytes buffer, const std::byte* address) {
  const size_t offset = verifier_of(buffer).VerifyOffset<uoffset_t>(address - buffer.data());
  require_intact(offset != 0, "an offset");
  return address + offset;
}

} // namespace

FlatTable FlatTable::root(io::Bytes buffer) {
  return {buffer, follow(buffer, buffer.data()), std::make_shared<size_t>(0)};
}

FlatTable::FlatTable(io::Bytes buffer, const std::byte* table, std::shared_ptr<size_t> bytes_read)
    : buffer_(buffer), table_(table), bytes_read_(std::move(bytes_read)) {
  require_intact(verifier_of(buffer).VerifyTableStart(raw(table)), "a table");
}

const std::byte* FlatTable::find_scalar(int field, size_t size) const {
  // A table's directory opens with two sizes of its own.
  const auto entry = static_cast<flatbuffers::voffset_t>((field + 2) * 2);
  const size_t offset =
      reinterpret_cast<const flatbuffers::Table*>(table_)->GetOptionalFieldOffset(entry);
  if (offset == 0) {
    return nullptr;
  }
  require_intact(verifier_of(buffer_).Verify(table_ - buffer_.data() + offset, size), "a field");
  return table_ + offset;
}

const std::byte* FlatTable::find_object(int field) const {
  const std::byte* const offset = find_scalar(field, sizeof(uoffset_t));
  return offset != nullptr ? follow(buffer_, offset) : nullptr;
}

std::vector<const std::byte*> FlatTable::find_objects(int field) const {
  const io::Bytes offsets = bytes(field, sizeof(uoffset_t));
  std::vector<const std::byte*> objects;
  for (size_t i = 0; i < offsets.size(); i += sizeof(uoffset_t)) {
    objects.push_back(follow(buffer_, &offsets[i]));
  }
  return objects;
}

io::Bytes FlatTable::read_vector(const std::byte* vector, size_t element_size) const {
  size_t end = 0;
  require_intact(verifier_of(buffer_).VerifyVectorOrString(raw(vector), element_size, &end),
                 "a vector or a string");
  const io::Bytes elements{vector + sizeof(uoffset_t), buffer_.data() + end};
  *bytes_read_ += elements.size();
  if (*bytes_read_ > most_repeats * buffer_.size() + spare_bytes) {
    fail_unsupported("the file refers to its own parts too often: the limit is ", most_repeats,
                     " times its size");
  }
  return elements;
}

io::Bytes FlatTable::bytes(int field, size_t element_size) const {
  const std::byte* const vector = find_object(field);
  return vector != nullptr ? read_vector(vector, element_size) : io::Bytes();
}

std::string_view FlatTable::string(int field) const {
  return io::as_text(bytes(field));
}

std::vector<std::string_view> FlatTable::strings(int field) const {
  std::vector<std::string_view> strings;
  for (const std::byte* const object : find_objects(field)) {
    strings.push_back(io::as_text(read_vector(object, 1)));
  }
  return strings;
}

std::optional<FlatTable> FlatTable::table(int field) const {
  const std::byte* const object = find_object(field);
  return object != nullptr ? std::optional(FlatTable(buffer_, object, bytes_read_)) : std::nullopt;
}

std::vector<FlatTable> FlatTable::tables(int field) const {
  std::vector<FlatTable> tables;
  for (const std::byte* const object : find_objects(field)) {
    tables.push_back({buffer_, object, bytes_read_});
  }
  return tables;
}

} // namespace sennit::import
