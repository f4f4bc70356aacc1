#include "backend/common/window_fold.hpp"

namespace sennit::backend {

WindowFold pool_fold(const graph::Node& node, const memory::Step& step) {
  const graph::Pool& pool = *node.as<graph::Pool>();
  const Port input = input_port(node, step);
  return {input,
          output_port(node, step),
          pool.window,
          identity_of(pool.reducer, input.element_after()),
          [reducer = pool.reducer](Expr so_far, Expr value, Expr) {
            return combine(reducer, so_far, value);
          },
          pool.reducer == graph::Reducer::sum
              ? Summation(input.element_after(), pool.window[0].taps * pool.window[1].taps)
              : Summation()};
}

} // namespace sennit::backend
