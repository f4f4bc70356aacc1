#include "load_options.hpp"

#include "base/error.hpp"
#include "io/bytes.hpp"
#include "io/file_bytes.hpp"
#include "values.hpp"

#include <algorithm>

namespace sennit::cli {
namespace {

/// What stands before and after the first `separator`.
std::pair<std::string, std::string> cut(const std::string& word, char separator,
                                        std::string_view syntax) {
  const size_t place = word.find(separator);
  require(place != 0 && place != std::string::npos, "expected ", syntax, ", found '", word, "'");
  return {word.substr(0, place), word.substr(place + 1)};
}

template <typename Key, typename Value>
void add_once(std::map<Key, Value>& values, const Key& key, Value value) {
  require(values.emplace(key, std::move(value)).second, '\'', key, "' is given twice");
}

/// Whole numbers keep all their 64 bits.
Number parse_value(std::string_view word) {
  if (word == "true" || word == "false") {
    return int64_t{word == "true"};
  }
  if (const std::optional<int64_t> whole = read_whole<int64_t>(word)) {
    return *whole;
  }
  if (const std::optional<uint64_t> large = read_whole<uint64_t>(word)) {
    return *large;
  }
  const std::optional<double> real = read_whole<double>(word);
  return real ? *real : parse_number(word);
}

/// The type of one texel, for a format as GLSL names it.
std::optional<TensorType> parse_image_format(std::string_view format) {
  using enum ElementType;
  static const std::map<std::string_view, int64_t> channels{{"r", 1}, {"rg", 2}, {"rgba", 4}};
  static const std::map<std::string_view, ElementType> elements{
      {"8", u8},    {"8ui", u8},       {"8_snorm", i8}, {"8i", i8},    {"16", u16},  {"16ui", u16},
      {"16i", i16}, {"16_snorm", i16}, {"16f", f16},    {"32ui", u32}, {"32i", i32}, {"32f", f32}};
  if (format == "r11f_g11f_b10f" || format == "rgb10_a2" || format == "rgb10_a2ui") {
    return TensorType{u32, {1}};
  }
  const size_t digits = std::min(format.find_first_not_of("rgba"), format.size());
  const auto count = channels.find(format.substr(0, digits));
  const auto element = elements.find(format.substr(digits));
  if (count == channels.end() || element == elements.end()) {
    return std::nullopt;
  }
  return TensorType{element->second, {count->second}};
}

TensorType parse_tensor_type(const std::string& word) {
  const auto [name, extents] = cut(word, ':', "TYPE:SHAPE");
  Shape shape = parse_shape(extents);
  if (const std::optional<ElementType> element = parse_element_type(name)) {
    return {*element, shape};
  }
  const std::optional<TensorType> texel = parse_image_format(name);
  if (!texel) {
    fail_invalid("expected an element type such as f32 or an image format such as rgba8, found '",
                 name, "'");
  }
  require(shape.size() == 2, "expected ROWSxCOLUMNS for an image, found '", extents, "'");
  shape.push_back(texel->shape[0]);
  return {texel->element, shape};
}

} // namespace

void add_specialization(LoadOptions& options, const std::string& word) {
  const auto [key, value] = cut(word, '=', "ID=VALUE");
  const std::optional<uint32_t> id = read_whole<uint32_t>(key);
  if (!id) {
    fail_invalid("expected the number of a specialization constant, found '", key, "'");
  }
  add_once(options.specialization, *id, parse_value(value));
}

void add_function(LoadOptions& options, const std::string& word) {
  const auto [name, file] = cut(word, '=', "NAME=FILE");
  const auto source = with_context(file, [&] { return io::map_file(file); });
  add_once(options.functions, name, std::string(io::as_text(source.bytes)));
}

void set_groups(LoadOptions& options, const std::string& word) {
  require(!options.shader.groups, "it is given twice");
  std::array<uint32_t, 3> groups{1, 1, 1};
  const std::vector<std::string_view> parts = split(word, ',');
  for (size_t axis = 0; axis < parts.size(); ++axis) {
    const std::optional<uint32_t> count = read_whole<uint32_t>(parts[axis]);
    if (!count || axis >= groups.size()) {
      fail_invalid("expected workgroup counts such as 80,45,1, found '", word, "'");
    }
    groups.at(axis) = *count;
  }
  options.shader.groups = groups;
}

void set_subgroup_size(LoadOptions& options, const std::string& word) {
  require(!options.shader.subgroup_size, "it is given twice");
  options.shader.subgroup_size = read_whole<int>(word);
  require(options.shader.subgroup_size.has_value(), "expected 4, 8, 16 or 32, found '", word, "'");
}

void add_push_constant(LoadOptions& options, const std::string& word) {
  const auto [name, values] = cut(word, '=', "NAME=V[,V...]");
  std::vector<Number> numbers;
  std::ranges::transform(split(values, ','), std::back_inserter(numbers), parse_value);
  add_once(options.shader.push, name, std::move(numbers));
}

void add_zeroed_output(LoadOptions& options, const std::string& word) {
  const auto [name, type] = cut(word, '=', "NAME=TYPE:SHAPE");
  add_once(options.shader.outputs, name, parse_tensor_type(type));
}

void add_sampler(LoadOptions& options, const std::string& word) {
  static const std::map<std::string_view, Sampler::Filter> filters{
      {"nearest", Sampler::Filter::nearest}, {"linear", Sampler::Filter::linear}};
  static const std::map<std::string_view, Sampler::Edge> edges{{"clamp", Sampler::Edge::clamp},
                                                               {"repeat", Sampler::Edge::repeat},
                                                               {"mirror", Sampler::Edge::mirror},
                                                               {"border", Sampler::Edge::border}};
  const auto [name, modes] = cut(word, '=', "NAME=FILTER,EDGE");
  Sampler sampler;
  for (const std::string_view mode : split(modes, ',')) {
    if (filters.contains(mode)) {
      sampler.filter = filters.at(mode);
    } else {
      require(edges.contains(mode), "expected nearest or linear, and clamp, repeat, mirror or ",
              "border, found '", mode, "'");
      sampler.edge = edges.at(mode);
    }
  }
  add_once(options.shader.samplers, name, sampler);
}

} // namespace sennit::cli
