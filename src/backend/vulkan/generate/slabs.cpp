#include "backend/vulkan/generate/slabs.hpp"

namespace sennit::vulkan {

std::vector<Cell> deal(Writer& writer, int64_t invocations, int64_t across, int64_t along,
                       bool lies_along) {
  const int64_t fast = lies_along ? along : across;
  const int64_t slow = across * along / fast;
  const int64_t fast_lanes = std::min(fast, invocations);
  const int64_t slow_lanes = std::min(slow, invocations / fast_lanes);
  const Exprs lane =
      writer.delinearize(writer.coordinate(Coordinate::invocation),
                         {invocations / fast_lanes / slow_lanes, slow_lanes, fast_lanes});
  const Expr is_own = equal(lane[0], 0);
  std::vector<Cell> cells;
  for (int64_t i = 0; i < slow; i += slow_lanes) {
    for (int64_t j = 0; j < fast; j += fast_lanes) {
      cells.push_back(lies_along ? Cell{lane[1] + i, lane[2] + j, is_own}
                                 : Cell{lane[2] + j, lane[1] + i, is_own});
    }
  }
  return cells;
}

Slabs::Slabs(Writer& writer, const Problem& problem, const Arithmetic& arithmetic, const Tile& tile,
             int64_t invocations, int64_t depth)
    : w_(writer), problem_(problem), tile_(tile), invocations_(invocations), depth_(depth),
      words_(round_up(arithmetic.words(problem.channels()), quad)),
      count_(divide_up(problem.taps() * words_, depth)),
      product_(writer, problem, arithmetic, {tile.outputs, words_, count_ * depth}),
      pixels_(strips_of(problem, 1)) {
  const Sizes matrices = divide_batch(problem).matrices;
  // The workgroups that read the same inputs run together, while those are in the cache.
  const Sizes grid{volume(matrices), problem.groups, divide_up(volume(pixels_), tile.pixels),
                   divide_up(problem.outputs(), tile.outputs)};
  w_.dispatch(volume(grid), invocations);
  const Exprs group = w_.delinearize(w_.coordinate(Coordinate::group), grid);
  slice_ = {w_.delinearize(group[0], matrices), group[1], group[3]};
  first_pixel_ = group[2] * tile.pixels;

  input_cells_ =
      deal(w_, invocations, tile.pixels, depth / quad, !is_planar(problem.input.storage));
  for (const Cell& cell : input_cells_) {
    fetched_pixels_.push_back(
        locate(w_.held_before(first_pixel_ + cell.across, volume(pixels_), tile.pixels)));
  }
}

std::vector<Cell> Slabs::deal_weights(int rows) const {
  const bool lie_along =
      !problem_.constant_weights && !is_contiguous(problem_.weights, problem_.channel_axis());
  return deal(w_, invocations_, tile_.outputs / quad, depth_ / rows, lie_along);
}

Slabs::Pixel Slabs::locate(Expr number) const {
  const Exprs at = w_.delinearize(number, pixels_);
  return {{joined(slice_.batch, {at.begin(), at.end() - 2}), slice_.group, slice_.panel},
          at[at.size() - 2],
          at.back()};
}

Expr Slabs::fetch_inputs(const Pixel& at, Expr number) const {
  const graph::Window& window = problem_.window;
  const Sizes quads{window[0].taps, window[1].taps, *words_.exact_quotient(quad)};
  const Exprs place = w_.delinearize(w_.held_before(number, volume(quads), depth_ / quad), quads);
  const Sizes& shape = problem_.input.shape();
  Position row = position_of(w_, window[0], shape[problem_.row_axis()], at.row, place[0]);
  row.is_inside = row.is_inside & w_.is_before(number, volume(quads), depth_ / quad);
  const Position column = position_of(w_, window[1], shape.back(), at.column, place[1]);
  return vector_of(product_.load_inputs(at.slice, row, column, place[2] * quad, quad));
}

Exprs Slabs::fetch(Expr slab, const std::vector<Cell>& weight_cells, int rows) const {
  Exprs quads;
  for (size_t i = 0; i < input_cells_.size(); ++i) {
    quads.push_back(
        fetch_inputs(fetched_pixels_[i], slab * (depth_ / quad) + input_cells_[i].along));
  }
  for (const Cell& cell : weight_cells) {
    append(quads, product_.load_weights(slice_, slab * depth_ + cell.along * rows,
                                        cell.across * quad, rows));
  }
  return quads;
}

Exprs Slabs::run(const Exprs& initial, const Fetch& fetch, const Stage& stage,
                 const Multiply& multiply) const {
  if (const Summation summation = problem_.summation(); summation.is_long() && !initial.empty()) {
    // Its loops carry nothing but sums, so no slab is loaded ahead.
    return w_.accumulate(summation, count_, 1, initial, [&](Expr slab, const Exprs& so_far) {
      stage(fetch(slab));
      w_.barrier();
      const Exprs sums = multiply(so_far);
      w_.barrier();
      return sums;
    });
  }
  const Expr count = w_.number(count_);
  const auto round = [&](Expr slab, const Exprs& carried) {
    stage(part_of(carried, initial.size(), carried.size()));
    w_.barrier();
    const Exprs next = fetch(minimum(slab + 1, count - 1));
    const Exprs sums = multiply(part_of(carried, 0, initial.size()));
    w_.barrier();
    return joined(sums, next);
  };
  return part_of(w_.fold(0, count, 1, joined(initial, fetch(w_.number(0))), round), 0,
                 initial.size());
}

void Slabs::store(Expr pixel, Expr output, Expr sums) const {
  const Expr number = first_pixel_ + pixel;
  const Pixel at = locate(number);
  w_.if_then(w_.is_before(number, volume(pixels_), tile_.pixels) & product_.exists(slice_, output),
             [&] { product_.store(at.slice, at.row, at.column, output, sums); });
}

} // namespace sennit::vulkan
