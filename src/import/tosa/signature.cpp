// Parses the two literals, and strikes out rows of types operand by operand.
#include "import/tosa/signature.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace sennit::import::tosa {
namespace {

std::vector<std::string_view> split(std::string_view list, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(list, separator)) {
    parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

} // namespace

Signature::Signature(std::string_view operands, std::string_view rows) {
  const std::vector<std::string_view> sides = split(operands, " -> ");
  for (const std::string_view word : split(sides[0], " ")) {
    const std::vector<std::string_view> parts = split(word, ":");
    if (word == "|") {
      attribute_count_ = operands_.size();
    } else if (word == "...") {
      is_variadic_ = true;
    } else {
      operands_.push_back({parts[0], parts.size() > 1 ? parts[1] : ""});
    }
  }
  for (const std::string_view type : split(sides[1], " ")) {
    results_.push_back({"output", type});
  }
  for (const std::string_view row : split(rows, ", ")) {
    rows_.push_back(split(row, " "));
  }
}

const Signature::Slot& Signature::at(size_t position) const {
  return operands_[std::min(position, operands_.size() - 1)];
}

size_t Signature::position_of(std::string_view name) const {
  const auto found = std::ranges::find(operands_, name, &Slot::name);
  ensure(found != operands_.end(), "the signature has no operand '", name, "'");
  return found - operands_.begin();
}

void Signature::require_counts(size_t operands, size_t results) const {
  if (is_variadic_ ? operands < operands_.size() : operands != operands_.size()) {
    const auto names = operands_ | std::views::transform(&Slot::name);
    fail_invalid("expected the operands ", join(names), is_variadic_ ? ", ..." : "", ", but got ",
                 operands, operands == 1 ? " operand" : " operands");
  }
  require(results == results_.size(), results, " results are declared, but it has ",
          results_.size());
}

void Signature::require_types(std::span<const std::string_view> operands,
                              std::span<const std::string_view> results) const {
  std::vector<Row> rows = rows_;
  const auto match = [&](const Slot& slot, std::string_view actual) {
    if (slot.type.empty() || actual == any_type) {
      return;
    }
    const auto expected_by = [&](const Row& row) {
      return slot.type.size() == 1 ? row[slot.type[0] - '0'] : slot.type;
    };
    std::set<std::string_view> expected;
    std::ranges::transform(rows, std::inserter(expected, expected.end()), expected_by);
    if (!expected.contains(actual)) {
      fail_invalid("'", slot.name, "' holds ", actual, ", expected ", join(expected, " or "));
    }
    std::erase_if(rows, [&](const Row& row) { return expected_by(row) != actual; });
  };
  // The inputs go first, since they tell what the attributes should have been.
  for (size_t i = 0; i < operands.size(); ++i) {
    const size_t position = (attribute_count_ + i) % operands.size();
    match(at(position), operands[position]);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    match(results_[i], results[i]);
  }
}

} // namespace sennit::import::tosa
