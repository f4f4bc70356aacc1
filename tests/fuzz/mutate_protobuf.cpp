// Mutates a protobuf message without its schema: whatever parses as a message is taken for one.
#include "mutate.hpp"

#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace sennit::fuzz {
namespace {

enum WireType { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

struct Field;
using Message = std::vector<Field>;

/// Its value is in `integer`, in `bytes` or in `fields`.
struct Field {
  std::uint64_t tag = 0;
  std::uint64_t integer = 0;
  std::string bytes;
  Message fields;

  std::uint64_t wire_type() const { return tag & 7; }
};

std::optional<std::uint64_t> take_varint(std::string_view& text) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !text.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(text.front());
    text.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) {
      return value;
    }
  }
  return std::nullopt;
}

void append_varint(std::string& text, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) {
    text += static_cast<char>(value | 0x80);
  }
  text += static_cast<char>(value);
}

std::optional<Message> parse(std::string_view text, int depth = 0) {
  // ONNX's field numbers are small, which tells most strings from messages.
  constexpr std::uint64_t greatest_number = 31;
  constexpr int greatest_depth = 24;
  Message message;
  while (!text.empty()) {
    Field field{.tag = take_varint(text).value_or(0)};
    std::optional<std::uint64_t> next;
    if (field.wire_type() == varint || field.wire_type() == delimited) {
      next = take_varint(text);
    } else if (field.wire_type() == fixed32 || field.wire_type() == fixed64) {
      next = field.wire_type() == fixed32 ? 4 : 8;
    }
    if (!next || field.tag >> 3 == 0 || field.tag >> 3 > greatest_number ||
        (field.wire_type() != varint && *next > text.size())) {
      return std::nullopt;
    }
    if (field.wire_type() == varint) {
      field.integer = *next;
    } else {
      const std::string_view payload = text.substr(0, *next);
      text.remove_prefix(*next);
      if (field.wire_type() == delimited && depth < greatest_depth) {
        field.fields = parse(payload, depth + 1).value_or(Message{});
      }
      field.bytes = field.fields.empty() ? payload : "";
    }
    message.push_back(std::move(field));
  }
  return message;
}

std::string serialize(const Message& message) {
  std::string text;
  for (const Field& field : message) {
    const std::string payload = field.bytes + serialize(field.fields);
    append_varint(text, field.tag);
    if (field.wire_type() == varint || field.wire_type() == delimited) {
      append_varint(text, field.wire_type() == varint ? field.integer : payload.size());
    }
    text += payload;
  }
  return text;
}

/// The tags of the fields around a message, which stand for its type.
using Path = std::string;

struct Site {
  Message* message;
  std::size_t index;
  Path path;
};

void list_sites(Message& message, const Path& path, std::vector<Site>& sites) {
  for (std::size_t i = 0; i < message.size(); ++i) {
    sites.push_back({&message, i, path});
    list_sites(message[i].fields, path + static_cast<char>(message[i].tag), sites);
  }
}

/// A sample of the fields of earlier files, such as other operators' names and attributes.
class Donors {
public:
  void remember(const Site& site, Dice& dice) {
    constexpr std::size_t capacity = 512;
    const Field& field = (*site.message)[site.index];
    Message& kept = fields_[site.path][field.tag];
    (kept.size() < capacity ? kept.emplace_back() : dice.pick(kept)) = field;
  }

  /// One with that tag, or else of any kind that such a message has had.
  Field draw(const Path& path, std::optional<std::uint64_t> tag, Dice& dice) const {
    const std::map<std::uint64_t, Message>& kinds = fields_.at(path);
    const auto kind = tag ? kinds.find(*tag) : std::next(kinds.begin(), dice.below(kinds.size()));
    return dice.pick(kind->second);
  }

private:
  std::map<Path, std::map<std::uint64_t, Message>> fields_;
};

void change_value(Field& field, Dice& dice) {
  if (field.wire_type() == varint) {
    field.integer = mutate_integer(static_cast<std::int64_t>(field.integer), dice);
    return;
  }
  const std::size_t size = field.bytes.size();
  (dice.one_in(4) ? mutate_bytes : mutate_cells)(field.bytes, dice);
  if (field.wire_type() != delimited) {
    field.bytes.resize(size);
  }
}

} // namespace

void mutate_protobuf(std::string& file, Dice& dice) {
  std::optional<Message> root = parse(file);
  if (!root || root->empty()) {
    mutate_bytes(file, dice);
    return;
  }
  std::vector<Site> sites;
  list_sites(*root, {}, sites);
  const Site& site = dice.pick(sites);
  static Donors donors;
  donors.remember(site, dice);

  Message& message = *site.message;
  const auto place = message.begin() + site.index;
  const std::size_t choice = dice.below(10);
  if (choice == 0) {
    message.erase(place);
  } else if (choice == 1) {
    message.insert(place, Field(*place));
  } else if (choice == 2) {
    std::swap(*place, dice.pick(message));
  } else if (choice == 3) {
    message.insert(place + 1, donors.draw(site.path, std::nullopt, dice));
  } else if (choice == 4 || !place->fields.empty()) {
    *place = donors.draw(site.path, place->tag, dice);
  } else {
    change_value(*place, dice);
  }
  file = serialize(*root);
}

} // namespace sennit::fuzz
