#include "base/arithmetic.hpp"

#include "base/error.hpp"

namespace sennit {

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size ", a, " + ", b, " overflows 64 bits");
  return sum;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size ", a, " x ", b, " overflows 64 bits");
  return product;
}

} // namespace sennit
