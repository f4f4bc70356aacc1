// Random graphs of one operator in its surroundings, which the kernels of every back end must pass.
#pragma once

#include "support/surroundings.hpp"

namespace sennit::test {

struct Case {
  Graph graph;
  /// For f32 and the plainest algorithm.
  double tolerance = 0;
};

/// For a sum of elements up to 1.
double reduction_tolerance(int64_t terms);

graph::WindowAxis random_axis(Random& random);
/// Of an input that has room for a window.
int64_t random_extent(Random& random, const graph::WindowAxis& axis);

Case random_pool(Random& random);
Case random_reduce(Random& random);
Case random_softmax_or_normalize(Random& random);
Case random_resize(Random& random);
Case random_gather(Random& random);
Case random_map(Random& random);
Case random_convolution(Random& random);
Case random_integer_convolution(Random& random);
Case random_matrix_product(Random& random);
Case random_attention(Random& random);

/// `thinning` is as for `for_each_seed`.
void check_on_cpu(uint32_t thinning, Case (*make)(Random&));

} // namespace sennit::test
