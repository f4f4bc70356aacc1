#include "backend/vulkan/generate/sweep.hpp"

#include "backend/vulkan/select/groups.hpp"

namespace sennit::vulkan {

void for_each_invocation(Writer& writer, Size count, const std::function<void(Expr)>& body) {
  const int64_t size = usual_group(writer.target());
  writer.dispatch(divide_up(count, size), size);
  const Expr number =
      writer.coordinate(Coordinate::group) * size + writer.coordinate(Coordinate::invocation);
  writer.if_then(writer.is_before(number, count, size), [&] { body(number); });
}

void sweep(Writer& writer, const Sizes& shape, const Axes& order, int longest,
           const std::function<void(const Exprs&, const Run&)>& body) {
  Sizes extents = permuted(shape, order);
  const Run run{order.back(), static_cast<int>(alignment_of(extents.back(), longest))};
  extents.back() = *extents.back().exact_quotient(run.count);
  for_each_invocation(writer, volume(extents), [&](Expr number) {
    Exprs at = writer.delinearize(number, extents);
    at.back() = at.back() * run.count;
    body(permuted(at, inverse(order)), run);
  });
}

} // namespace sennit::vulkan
