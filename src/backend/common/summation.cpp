#include "backend/common/summation.hpp"

#include <algorithm>
#include <functional>

namespace sennit::backend {
namespace {

constexpr int64_t most_rounds = 256;

Exprs added(Exprs sums, const Exprs& more) {
  std::ranges::transform(sums, more, sums.begin(), std::plus{});
  return sums;
}

Exprs sum_in_blocks(Expr begin, Expr end, int64_t step, Size rounds, const Exprs& zeros,
                    const Summation::Body& body) {
  if (rounds <= most_rounds) {
    return begin.builder->loop(begin, end, step, zeros, body);
  }
  int64_t block = most_rounds;
  while (block * most_rounds < rounds) {
    block *= most_rounds;
  }
  return begin.builder->loop(begin, end, block * step, zeros, [&](Expr first, const Exprs& sums) {
    return added(
        sums, sum_in_blocks(first, minimum(first + block * step, end), step, block, zeros, body));
  });
}

} // namespace

Exprs Summation::loop(Operand begin, Operand end, int64_t step, Size rounds, const Exprs& initial,
                      const Body& body) const {
  kernel::Builder& builder = *initial.front().builder;
  if (!is_long_) {
    return builder.loop(begin, end, step, initial, body);
  }
  Exprs zeros;
  for (const Expr sum : initial) {
    zeros.push_back(builder.as(sum.type(), 0));
  }
  return added(initial,
               sum_in_blocks(builder.index(begin), builder.index(end), step, rounds, zeros, body));
}

} // namespace sennit::backend
