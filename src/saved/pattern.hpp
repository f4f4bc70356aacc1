// The arguments that a saved plan is for, and the values that they give to the symbols of its tape.
//
//   f32[s1 x s2 x 384], i64[s1 x s2]   matches   f32[8x20x384], i64[8x20]   with s1 = 8, s2 = 20
#pragma once

#include "base/fields.hpp"

#include <sennit/tensor.hpp>

namespace sennit::saved {

/// `factor` times a symbol, or without one `factor` itself.
struct Multiple {
  std::int64_t factor = 0;
  /// Counts from 1, and is 0 for none. With a symbol, the factor is 1 or -1.
  std::uint32_t symbol = 0;
  SENNIT_FIELDS(factor, symbol)
};

struct Parameter {
  ElementType element = ElementType::f32;
  std::vector<Multiple> shape;
  /// If the elements decide the plan, one of these two has them.
  std::optional<std::vector<Multiple>> integers;
  std::optional<std::string> bytes;
  SENNIT_FIELDS(element, shape, integers, bytes)
};

struct Pattern {
  std::uint32_t symbols = 0;
  std::vector<Parameter> parameters;
  SENNIT_FIELDS(symbols, parameters)

  /// If it does, `values` has those of the symbols.
  bool matches(std::span<const Tensor> arguments, std::vector<std::int64_t>& values) const;
};

} // namespace sennit::saved
