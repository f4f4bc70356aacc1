// What is left of open sizes in a finished plan: formulas, which get their values for each shape.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <sennit/tensor.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sennit {

/// A constant, or a term on the tape of its plan.
struct Formula {
  /// For the shape that was traced.
  std::int64_t value = 0;
  /// 0 for a constant.
  std::uint32_t term = 0;

  constexpr Formula() = default;
  constexpr Formula(std::integral auto constant) : value(static_cast<std::int64_t>(constant)) {}
  constexpr Formula(std::int64_t traced, std::uint32_t of_term) : value(traced), term(of_term) {}
};

struct TypeFormula {
  ElementType element = ElementType::f32;
  std::vector<Formula> shape;
};

/// A bit for each axis of a tensor whose extent may differ from run to run.
using OpenAxes = std::uint64_t;

/// The values of a tape's terms for one shape. Copies share them. The default one serves plans
/// without open sizes.
class Valuation {
public:
  /// In a text, these two enclose the number of a term that `fill` is to replace by its value.
  static constexpr char term_start = '\1';
  static constexpr char term_end = '\2';

  Valuation() = default;
  explicit Valuation(std::vector<std::int64_t> terms)
      : terms_(std::make_shared<const std::vector<std::int64_t>>(std::move(terms))) {}

  explicit operator bool() const { return terms_ != nullptr; }
  /// Whether one is a copy of the other.
  bool operator==(const Valuation&) const = default;

  std::int64_t operator()(Formula formula) const {
    return formula.term == 0 || !terms_ ? formula.value : (*terms_)[formula.term];
  }
  TensorType operator()(const TypeFormula& type) const;
  std::string fill(std::string_view text) const;

private:
  std::shared_ptr<const std::vector<std::int64_t>> terms_;
};

} // namespace sennit
