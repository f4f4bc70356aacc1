#include "cli/io/safetensors.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "io/raw_tensor.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace sennit::io {
namespace {

using Json = nlohmann::json;

constexpr size_t length_size = 8;
/// The format's own limit.
constexpr uint64_t longest_header = 100'000'000;

/// The format's names are ours in capitals, with an underscore after "F8".
ElementType element_type(const Json& entry) {
  const auto found = entry.find("dtype");
  require(found != entry.end() && found->is_string(), "expected a string as 'dtype'");
  const auto& name = found->get_ref<const std::string&>();
  std::string lowered = name;
  std::ranges::transform(name, lowered.begin(), [](unsigned char c) { return std::tolower(c); });
  if (lowered.starts_with("f8_")) {
    lowered.erase(2, 1);
  }
  const std::optional<ElementType> element = parse_element_type(lowered);
  require(element.has_value(), "expected booleans, integers or floats of 8 to 64 bits, ",
          "found the type '", name, "'");
  return *element;
}

std::vector<int64_t> sizes(const Json& entry, const char* key) {
  const auto is_size = [](const Json& item) {
    return item.is_number_unsigned() && item.get<int64_t>() >= 0;
  };
  const auto found = entry.find(key);
  require(found != entry.end() && found->is_array() &&
              std::all_of(found->begin(), found->end(), is_size),
          "expected a list of sizes as '", key, "'");
  return found->get<std::vector<int64_t>>();
}

Tensor read_entry(const Json& entry, Bytes data) {
  const TensorType type{element_type(entry), sizes(entry, "shape")};
  const std::vector<int64_t> range = sizes(entry, "data_offsets");
  require(range.size() == 2 && range[0] <= range[1], "expected a start and an end as ",
          "'data_offsets', found ", join(range));
  require(range[1] <= std::ssize(data), "expected ", range[1], " bytes of data, found ",
          data.size());
  return copy_raw_tensor(type, data.subspan(range[0], range[1] - range[0]));
}

/// The parser would spend dozens of bytes on each bracket of the header.
void limit_nesting(std::string_view json) {
  int64_t depth = 0;
  bool is_quoted = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const char character = json[i];
    if (character == '\\') {
      ++i;
    } else if (character == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (character == '[' || character == '{')) {
      limits::nested_json.check(++depth);
    } else if (!is_quoted && (character == ']' || character == '}')) {
      --depth;
    }
  }
}

} // namespace

bool is_safetensors(Bytes bytes) {
  return read_unsigned(bytes, length_size, 1) == uint64_t{'{'} &&
         read_unsigned(bytes, 0, length_size) <= longest_header;
}

NamedTensors parse_safetensors(Bytes bytes) {
  require(is_safetensors(bytes), "not a safetensors file");
  const uint64_t length = *read_unsigned(bytes, 0, length_size);
  const Bytes rest = bytes.subspan(length_size);
  require(length <= rest.size(), "the file ends inside its safetensors header");
  limit_nesting(as_text(rest.first(length)));
  const Json header = Json::parse(as_text(rest.first(length)), nullptr, /*allow_exceptions=*/false);
  require(header.is_object(), "the safetensors header is not a JSON object");

  const Bytes data = rest.subspan(length);
  NamedTensors tensors;
  size_t copied = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name != "__metadata__") {
      tensors[name] =
          with_context(text("tensor '", name, "'"), [&] { return read_entry(entry, data); });
      // Otherwise a small file could fill the memory by naming the same bytes again and again.
      copied += tensors[name].bytes();
      require(copied <= data.size(), "the tensors overlap");
    }
  }
  return tensors;
}

} // namespace sennit::io
