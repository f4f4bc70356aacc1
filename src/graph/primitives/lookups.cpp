#include "graph/primitives/lookups.hpp"

#include "graph/graph.hpp"

#include <algorithm>

namespace sennit::graph {
namespace {

void expect_indices_below(const Operands& in, size_t position, Size extent) {
  const auto* table = in.producer(position).as<Constant>();
  if (table == nullptr || table->view.is_open()) {
    return;
  }
  const Tensor indices = table->dense();
  for (const int32_t index : indices.values<int32_t>()) {
    require(index >= 0 && index < extent, "resize expects indices below ", extent, ", got ", index);
  }
}

} // namespace

SizedType Resize::infer(const Operands& in) {
  in.expect(in.size() == 3 || in.size() == 5, "an input and 2 or 4 tables");
  SizedType result = in[input];
  in.expect(result.shape.size() == 4, "an input of rank 4");
  const bool weighted = in.size() > row_weights;
  for (const size_t side : {0, 1}) {
    const SizedType indices = in[row_indices + side];
    in.expect(indices.element == ElementType::i32 && indices.shape.size() == 2 &&
                  (weighted ? indices.shape[1] > 0 : indices.shape[1] == 1),
              "indices of i32[outputs x ", weighted ? "taps" : "1", ']');
    in.expect(!weighted || in[row_weights + side] == SizedType{ElementType::f32, indices.shape},
              "an f32 weight for each index");
    expect_indices_below(in, row_indices + side, result.shape[2 + side]);
    result.shape[2 + side] = indices.shape[0];
  }
  in.support(!weighted || in.is_f32(input));
  return result;
}

SizedType Gather::infer(const Operands& in) const {
  in.expect_count(2);
  SizedType result = in[data];
  require_axis(result, axis);
  const SizedType places = in[indices];
  in.expect(is_integer(places.element), "integer indices");
  in.expect(result.shape[axis] > 0 || is_empty(places), "elements along axis ", axis);
  const auto place = result.shape.erase(result.shape.begin() + static_cast<int64_t>(axis));
  result.shape.insert(place, places.shape.begin(), places.shape.end());
  return result;
}

} // namespace sennit::graph
