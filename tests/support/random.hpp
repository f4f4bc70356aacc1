// Seeded choices, and running a random test on many seeds.
#pragma once

#include "base/view.hpp"

#include <random>

namespace sennit::test {

class Random {
public:
  explicit Random(uint32_t seed) : engine_(seed) {}

  /// Both ends are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }
  size_t below(size_t count) { return engine_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }

  template <typename T = int64_t>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  Axes permutation(size_t rank);

private:
  std::mt19937 engine_;
};

/// Calls `test` for `SENNIT_TEST_CASES` seeds (300 by default) from `SENNIT_TEST_SEED` on, and
/// stops at the first that fails. A test with slow cases runs only one in `thinning` of that
/// number.
void for_each_seed(uint32_t thinning, const std::function<void(Random&)>& test);

} // namespace sennit::test
