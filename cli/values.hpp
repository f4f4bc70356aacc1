// The small syntaxes of option values: numbers, lists, shapes and NAME=VALUE.
#pragma once

#include <sennit/reports.hpp>
#include <sennit/saved.hpp>

#include <charconv>

namespace sennit::cli {

std::vector<std::string_view> split(std::string_view word, char separator);

/// Absent unless all of `word` is one such number.
template <typename Number>
std::optional<Number> read_whole(std::string_view word) {
  Number number{};
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  const bool whole = error == std::errc() && stop == std::to_address(word.end());
  return whole ? std::optional(number) : std::nullopt;
}

/// A finite decimal number, or a fraction such as 1/255.
double parse_number(std::string_view word);
/// Such as "0.485,0.456,0.406".
std::vector<double> parse_numbers(std::string_view word);
/// Such as "1x3x640x640".
Shape parse_shape(std::string_view word);
/// Such as "1x3x32..1280x32..1280".
ShapeRange parse_shape_range(std::string_view word);

struct Assignment {
  /// Into the list that was searched.
  size_t index = 0;
  std::string value;
};

/// Reads NAME=VALUE, where NAME is one of `tensors` or its binding. Names and values may both
/// contain "=".
std::optional<Assignment> match_assignment(const std::string& word,
                                           const std::vector<TensorInfo>& tensors);

/// Likewise for NAME=SHAPE, and throws unless NAME is one of `inputs`.
Assignment match_shape(const std::string& word, const std::vector<TensorInfo>& inputs);

/// Refuses `name`, and lists the names that the model has for a `role` such as "input".
[[noreturn]] void fail_unknown_name(std::string_view role, std::string_view name,
                                    const std::vector<TensorInfo>& tensors);

} // namespace sennit::cli
