// Random graphs of kernels and views.
#pragma once

#include "support/net.hpp"
#include "support/random.hpp"

namespace sennit::test {

inline constexpr size_t random_graph_outputs = 3;

/// It has two f32 inputs of the shape `image`, which has four axes and may be open.
Graph random_graph(Random& random, const Sizes& image);

} // namespace sennit::test
