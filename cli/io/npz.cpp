// Goes by the archive's central directory, since a streaming writer leaves the sizes out of the
// members' own headers.
#include "cli/io/npz.hpp"

#include "base/error.hpp"
#include "cli/io/npy.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <string>

namespace sennit::io {
namespace {

constexpr std::string_view member_mark = "PK\3\4";
constexpr std::string_view entry_mark = "PK\1\2";
constexpr std::string_view end_mark = "PK\5\6";
constexpr std::string_view zip64_end_mark = "PK\6\6";
constexpr std::string_view zip64_locator_mark = "PK\6\7";
/// In place of a size or an offset that an entry's zip64 field holds.
constexpr uint64_t see_zip64 = 0xffffffff;

Bytes part(Bytes bytes, uint64_t offset, uint64_t size) {
  require(offset <= bytes.size() && size <= bytes.size() - offset, "the archive is cut short");
  return bytes.subspan(offset, size);
}

uint64_t number(Bytes bytes, uint64_t offset, size_t size) {
  return read_unsigned(part(bytes, offset, size), 0, size).value_or(0);
}

/// Everything from `offset` on, where a record with this mark must start.
Bytes record(Bytes file, uint64_t offset, std::string_view mark) {
  require(as_text(part(file, offset, mark.size())) == mark, "the archive is damaged");
  return file.subspan(offset);
}

Bytes find_directory(Bytes file) {
  constexpr size_t locator_size = 20;
  const size_t end = as_text(file).rfind(end_mark);
  require(end != std::string_view::npos, "the archive is cut short");
  if (end >= locator_size &&
      as_text(file).substr(end - locator_size).starts_with(zip64_locator_mark)) {
    const Bytes summary = record(file, number(file, end - locator_size + 8, 8), zip64_end_mark);
    return part(file, number(summary, 48, 8), number(summary, 40, 8));
  }
  return part(file, number(file, end + 16, 4), number(file, end + 12, 4));
}

struct Member {
  std::string name;
  bool is_encrypted = false;
  uint64_t method = 0;
  uint64_t checksum = 0;
  uint64_t size = 0;
  uint64_t stored_size = 0;
  uint64_t offset = 0;
};

void read_zip64_field(Bytes fields, Member& member) {
  constexpr uint64_t zip64_id = 1;
  while (number(fields, 0, 2) != zip64_id) {
    fields = fields.subspan(part(fields, 0, 4 + number(fields, 2, 2)).size());
  }
  size_t place = 4;
  for (uint64_t* value : {&member.size, &member.stored_size, &member.offset}) {
    if (*value == see_zip64) {
      *value = number(fields, place, 8);
      place += 8;
    }
  }
}

Member take_entry(Bytes& directory) {
  constexpr size_t fixed_size = 46;
  const Bytes entry = record(directory, 0, entry_mark);
  const Bytes name = part(entry, fixed_size, number(entry, 28, 2));
  const Bytes fields = part(entry, fixed_size + name.size(), number(entry, 30, 2));
  const uint64_t comment_size = number(entry, 32, 2);
  directory =
      entry.subspan(part(entry, 0, fixed_size + name.size() + fields.size() + comment_size).size());
  Member member{.name = std::string(as_text(name)),
                .is_encrypted = (number(entry, 8, 2) & 1) != 0,
                .method = number(entry, 10, 2),
                .checksum = number(entry, 16, 4),
                .size = number(entry, 24, 4),
                .stored_size = number(entry, 20, 4),
                .offset = number(entry, 42, 4)};
  if (member.size == see_zip64 || member.stored_size == see_zip64 || member.offset == see_zip64) {
    read_zip64_field(fields, member);
  }
  return member;
}

/// Into a tensor, which is held to the limits on memory.
Tensor inflated(Bytes stored, uint64_t size) {
  // The format cannot pack more tightly, so a header cannot ask for memory without bounds.
  constexpr uint64_t best_ratio = 1032;
  constexpr uint64_t largest_chunk = 1 << 30;
  require(size / best_ratio <= stored.size(), "its size is wrong");
  const Tensor content(ElementType::u8, {static_cast<int64_t>(size)});
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(stored.data()),
                  .next_out = reinterpret_cast<Bytef*>(content.data())};
  int status = inflateInit2(&stream, -MAX_WBITS);
  while (status == Z_OK) {
    stream.avail_in = static_cast<uInt>(std::min(stored.size() - stream.total_in, largest_chunk));
    stream.avail_out = static_cast<uInt>(std::min(size - stream.total_out, largest_chunk));
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  require(status == Z_STREAM_END && stream.total_out == size, "its compressed data is damaged");
  return content;
}

Tensor read_member(Bytes file, const Member& member) {
  constexpr size_t fixed_size = 30;
  require(!member.is_encrypted, "it is encrypted");
  require(member.method == 0 || member.method == Z_DEFLATED,
          "expected it to be stored or deflated, found the zip method ", member.method);
  const Bytes header = record(file, member.offset, member_mark);
  const Bytes stored =
      part(header, fixed_size + number(header, 26, 2) + number(header, 28, 2), member.stored_size);
  const Tensor unpacked = member.method == 0 ? Tensor() : inflated(stored, member.size);
  const Bytes content = member.method == 0 ? stored : Bytes(unpacked.data(), unpacked.bytes());
  require(crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()) ==
              member.checksum,
          "its checksum is wrong");
  return parse_npy(content);
}

} // namespace

bool is_npz(Bytes bytes) {
  return as_text(bytes).starts_with(member_mark) || as_text(bytes).starts_with(end_mark);
}

NamedTensors parse_npz(Bytes bytes) {
  constexpr std::string_view suffix = ".npy";
  NamedTensors tensors;
  uint64_t unread = bytes.size();
  for (Bytes directory = find_directory(bytes); !directory.empty();) {
    const Member member = take_entry(directory);
    if (!member.name.ends_with(suffix)) {
      continue;
    }
    // Otherwise a small file could fill the memory by naming the same bytes again and again.
    require(member.stored_size <= unread, "the archive's members overlap");
    unread -= member.stored_size;
    const std::string name = member.name.substr(0, member.name.size() - suffix.size());
    tensors[name] =
        with_context(text("array '", name, "'"), [&] { return read_member(bytes, member); });
  }
  require(!tensors.empty(), "expected a .npz file, found a zip archive without .npy files");
  return tensors;
}

std::vector<Tensor> positional_arrays(const NamedTensors& tensors) {
  std::vector<Tensor> arrays;
  while (arrays.size() < tensors.size()) {
    const auto found = tensors.find(text("arr_", arrays.size()));
    if (found == tensors.end()) {
      return {};
    }
    arrays.push_back(found->second);
  }
  return arrays;
}

} // namespace sennit::io
