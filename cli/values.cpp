#include "values.hpp"

#include "base/error.hpp"

#include <cmath>

namespace sennit::cli {
namespace {

/// The one tensor that `key` names as "BINDING" or "SET.BINDING". Set 0 comes before the others.
std::optional<size_t> find_by_binding(std::string_view key,
                                      const std::vector<TensorInfo>& tensors) {
  for (const bool in_any_set : {false, true}) {
    std::vector<size_t> found;
    for (size_t index = 0; index < tensors.size(); ++index) {
      const std::optional<DescriptorBinding>& place = tensors[index].binding;
      if (place && (key == text(place->set, '.', place->binding) ||
                    (key == text(place->binding) && (in_any_set || place->set == 0)))) {
        found.push_back(index);
      }
    }
    if (!found.empty()) {
      require(found.size() == 1, "both '", tensors[found.front()].name, "' and '",
              tensors[found.back()].name, "' have the binding ", key, "; give the name");
      return found[0];
    }
  }
  return std::nullopt;
}

} // namespace

std::vector<std::string_view> split(std::string_view word, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos; word.remove_prefix(end + 1)) {
    end = word.find(separator);
    parts.push_back(word.substr(0, end));
  }
  return parts;
}

double parse_number(std::string_view word) {
  const std::vector<std::string_view> parts = split(word, '/');
  const std::optional<double> numerator = read_whole<double>(parts[0]);
  const std::optional<double> denominator = parts.size() == 1 ? 1 : read_whole<double>(parts[1]);
  require(parts.size() <= 2 && numerator && denominator && std::isfinite(*numerator / *denominator),
          "expected a number, found '", word, "'");
  return *numerator / *denominator;
}

std::vector<double> parse_numbers(std::string_view word) {
  std::vector<double> numbers;
  for (const std::string_view part : split(word, ',')) {
    numbers.push_back(parse_number(part));
  }
  return numbers;
}

Shape parse_shape(std::string_view word) {
  Shape shape;
  for (const std::string_view part : split(word, 'x')) {
    const std::int64_t extent = read_whole<std::int64_t>(part).value_or(-1);
    require(extent >= 0, "expected a shape such as 1x3x640x640, found '", word, "'");
    shape.push_back(extent);
  }
  return shape;
}

ShapeRange parse_shape_range(std::string_view word) {
  ShapeRange range;
  for (const std::string_view part : split(word, 'x')) {
    const size_t dots = part.find("..");
    const auto least = read_whole<std::int64_t>(part.substr(0, dots));
    const auto most =
        dots == std::string_view::npos ? least : read_whole<std::int64_t>(part.substr(dots + 2));
    require(least && most, "expected a shape such as 1x3x640x640 or 1x3x32..1280x32..1280, found '",
            word, "'");
    range.push_back({*least, *most});
  }
  return range;
}

std::optional<Assignment> match_assignment(const std::string& word,
                                           const std::vector<TensorInfo>& tensors) {
  std::optional<Assignment> longest;
  for (size_t index = 0; index < tensors.size(); ++index) {
    const std::string& name = tensors[index].name;
    if (word.starts_with(name + '=') &&
        (!longest || name.size() > tensors[longest->index].name.size())) {
      longest = Assignment{index, word.substr(name.size() + 1)};
    }
  }
  if (const size_t equals = word.find('='); !longest && equals != std::string::npos) {
    if (const std::optional<size_t> index = find_by_binding(word.substr(0, equals), tensors)) {
      return Assignment{*index, word.substr(equals + 1)};
    }
  }
  return longest;
}

Assignment match_shape(const std::string& word, const std::vector<TensorInfo>& inputs) {
  const size_t equals = word.find('=');
  require(equals != std::string::npos, "expected NAME=SHAPE, found '", word, "'");
  const std::optional<Assignment> assignment = match_assignment(word, inputs);
  if (!assignment) {
    fail_unknown_name("input", word.substr(0, equals), inputs);
  }
  return *assignment;
}

void fail_unknown_name(std::string_view role, std::string_view name,
                       const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> names;
  for (const TensorInfo& tensor : tensors) {
    names.push_back(text('\'', tensor.name, '\''));
  }
  fail_invalid("the model has no ", role, " '", name, "'; it has ",
               names.empty() ? "none" : join(names));
}

} // namespace sennit::cli
