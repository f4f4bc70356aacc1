#include "backend/vulkan/generate/sweep.hpp"

#include "backend/vulkan/select/groups.hpp"

#include <numeric>

namespace sennit::vulkan {

void for_each_invocation(Writer& writer, int64_t count, const std::function<void(Expr)>& body) {
  const int64_t size = usual_group(writer.target());
  writer.dispatch(divide_up(count, size), size);
  const Expr number =
      writer.coordinate(Coordinate::group) * size + writer.coordinate(Coordinate::invocation);
  if (count % size == 0) {
    body(number);
  } else {
    writer.if_then(number < count, [&] { body(number); });
  }
}

void sweep(Writer& writer, const Shape& shape, const Axes& order, int longest,
           const std::function<void(const Exprs&, const Run&)>& body) {
  Shape extents = permuted(shape, order);
  const Run run{order.back(), static_cast<int>(std::gcd(extents.back(), longest))};
  extents.back() /= run.count;
  for_each_invocation(writer, element_count(extents), [&](Expr number) {
    Exprs at = delinearize(number, extents);
    at.back() = at.back() * run.count;
    body(permuted(at, inverse(order)), run);
  });
}

} // namespace sennit::vulkan
