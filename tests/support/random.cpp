#include "support/random.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace sennit::test {
namespace {

uint32_t setting(const char* name, uint32_t fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoul(value) : fallback;
}

} // namespace

Axes Random::permutation(size_t rank) {
  Axes order = identity_order(rank);
  for (size_t i = 1; i < rank; ++i) {
    std::swap(order[i], order[below(i + 1)]);
  }
  return order;
}

void for_each_seed(uint32_t thinning, const std::function<void(Random&)>& test) {
  const uint32_t first = setting("SENNIT_TEST_SEED", 0);
  const uint32_t end = first + divide_up(setting("SENNIT_TEST_CASES", 300), thinning);
  for (uint32_t seed = first; seed < end && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("SENNIT_TEST_SEED=" + std::to_string(seed));
    Random random(seed);
    try {
      test(random);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

} // namespace sennit::test
