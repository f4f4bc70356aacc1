// The rules that a node's data must keep, which only a run can test.
#include "base/tape.hpp"
#include "graph/checks.hpp"
#include "import/onnx/call.hpp"
#include "import/onnx/scope.hpp"
#include "runtime/offenders.hpp"

#include <algorithm>

namespace sennit::import::onnx {

void Call::require_within(NodeId values, Size least, Size greatest, std::string_view what) {
  const ElementType given = builder_[values].type.element;
  require(is_integer(given), "expected integers as ", what, ", but got ", given);
  if (!scope_.shared().checked.insert(digest_of(values, least, greatest)).second) {
    return;
  }
  // As operands, the bounds leave one kernel for all sizes.
  const ElementType element = graph::offender_element(given);
  const auto bound = [&](Size value) {
    return builder_.size(
        std::clamp<Size>(value, lowest(element).to_integer(), highest(element).to_integer()),
        element);
  };
  add_check(
      {values, bound(least), bound(greatest)},
      [](const kernel::Exprs& x) { return (x[0] < x[1]) | (x[0] > x[2]); },
      with_open_sizes([&] { return text("expected ", what, " from ", least, " to ", greatest); }));
}

void Call::require_indices(NodeId indices, Size extent) {
  require_within(indices, -extent, extent - 1, "indices");
}

void Call::require_divisors(NodeId divisors) {
  if (is_integer(builder_[divisors].type.element)) {
    add_check(
        {divisors}, [](const kernel::Exprs& x) { return equal(x[0], 0); },
        "integer division by zero: expected other divisors");
  }
}

void Call::add_check(const NodeIds& operands, const graph::Builder::ElementCode& is_invalid,
                     const std::string& expectation) {
  const NodeId offender = graph::find_offender(builder_, operands, is_invalid);
  if (const std::optional<Tensor> known = builder_.value(offender)) {
    runtime::require_no_offender(*known, expectation, SizeScope::values());
  } else {
    builder_.add_check(
        {offender, with_open_sizes([&] { return text(description(), ": ", expectation); })});
  }
}

} // namespace sennit::import::onnx
