// Bounds on values, from how they were computed and from the branches that led to where the builder
// is. They decide branches and loops, remove bounds checks, and pick the cheaper of a signed and an
// unsigned operation.
#pragma once

#include "kernel/builder.hpp"

#include <map>
#include <unordered_map>

namespace sennit::import::shader {

using kernel::Expr;
using kernel::Exprs;

/// Both ends are included, and a long double holds any 64-bit integer. A float may also be NaN.
struct Range {
  long double low = 0;
  long double high = 0;

  bool contains(const Range& other) const { return low <= other.low && other.high <= high; }
  bool operator==(const Range&) const = default;
};

Range range_of(ElementType type);
Range hull(const Range& a, const Range& b);

/// What holds on one path, by `Value::id`.
using Facts = std::map<uint32_t, Range>;

/// What holds on both paths.
Facts common_facts(const Facts& a, const Facts& b);

class Ranges {
public:
  Range operator()(Expr value) { return find(value, 0); }
  bool is_natural(Expr value) { return (*this)(value).low >= 0; }
  /// A constant in place of an integer or a boolean that has only one possible value.
  Expr fold(Expr value);
  /// Whether 0 <= `index` < `count`, by the cheapest test that is left to make.
  Expr is_within(Expr index, int64_t count);

  /// Declares what holds on every path.
  void bound(Expr value, const Range& range);
  /// Learns of a phi from its operands, each of which arrives with the facts of its own path.
  void join(Expr phi, const Exprs& operands, const std::vector<const Facts*>& paths);

  const Facts& facts() const { return facts_; }
  void set_facts(Facts facts);
  /// Adds what follows from the value of a boolean.
  void assume(Expr condition, bool holds) { assume(condition, holds, 0); }

private:
  Range find(Expr value, int depth);
  Range derive(Expr value, int depth);
  void assume(Expr condition, bool holds, int depth);
  void narrow(Expr value, const Range& range, int depth = 0);

  Facts bounds_;
  Facts facts_;
  /// For a boolean phi, such as `&&` makes: the facts when it is false, and when it is true.
  std::unordered_map<uint32_t, std::array<Facts, 2>> implications_;
  /// Under the present facts.
  std::unordered_map<uint32_t, Range> found_;
};

} // namespace sennit::import::shader
