// The kinds of steps, and what they are called in reports.
#pragma once

#include "graph/graph.hpp"
#include "memory/schedule.hpp"

namespace sennit::backend {

/// The primitives that placement never makes a step of. A back end's visit must cover all others.
template <typename Kind>
concept HasNoStep =
    std::is_same_v<Kind, graph::Result> ||
    (Kind::traits.family != graph::Family::map && Kind::traits.family != graph::Family::kernel &&
     Kind::traits.family != graph::Family::shader);

/// Such as "convolution 3x3/2" or "reduce sum". A back end adds its algorithm.
std::string kind_of(const graph::Node& node);

/// The multiply-adds of a product or of attention, as a number of sums and the terms of each.
struct Sums {
  Size count = 0;
  Size terms = 0;
};
Sums sums_of(const graph::Node& node, const memory::Step& step);

} // namespace sennit::backend
