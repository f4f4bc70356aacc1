// What the products through shared memory have in common: a workgroup's tile of pixels by outputs,
// and its way through the slabs of taps and channels.
//
//   for each slab:
//     put the slab's inputs and weights into shared memory, and wait for all
//     start loading the next slab into registers, which hides the latency
//     add the products to the sums, and wait for all
#pragma once

#include "backend/vulkan/generate/product.hpp"
#include "backend/vulkan/select/tiled.hpp"

namespace sennit::vulkan {

/// A part of a slab that an invocation brings into shared memory.
struct Cell {
  /// Along the pixels or the outputs, and along the slab.
  Expr across;
  Expr along;
  /// False for a spare invocation, which has another's cell.
  Expr is_own;
};

/// One invocation's share of `across` by `along` cells. All three counts are powers of two.
/// Neighbours get cells that are neighbours in the way that the elements lie.
std::vector<Cell> deal(Writer& writer, int64_t invocations, int64_t across, int64_t along,
                       bool lies_along);

class Slabs {
public:
  /// A slab has `depth` words.
  Slabs(Writer& writer, const Problem& problem, const Arithmetic& arithmetic, const Tile& tile,
        int64_t invocations, int64_t depth);

  /// Pixels by quads of words.
  const std::vector<Cell>& input_cells() const { return input_cells_; }
  /// Quads of outputs by runs of `rows` words.
  std::vector<Cell> deal_weights(int rows) const;
  /// A quad of words for each input cell, and then `rows` quads of outputs for each of these.
  Exprs fetch(Expr slab, const std::vector<Cell>& weight_cells, int rows) const;

  using Fetch = std::function<Exprs(Expr slab)>;
  using Stage = std::function<void(const Exprs& fetched)>;
  using Multiply = std::function<Exprs(const Exprs& sums)>;
  /// Gives the last sums.
  Exprs run(const Exprs& initial, const Fetch& fetch, const Stage& stage,
            const Multiply& multiply) const;

  const Product& product() const { return product_; }
  // Pixels and outputs are counted within the tile.
  Expr initial_sums(Expr output) const { return product_.initial_sums(slice_, output); }
  /// A quad of outputs, if it exists.
  void store(Expr pixel, Expr output, Expr sums) const;

private:
  struct Pixel {
    Slice slice;
    Expr row;
    Expr column;
  };

  Pixel locate(Expr number) const;
  Expr fetch_inputs(const Pixel& at, Expr number) const;

  Writer& w_;
  const Problem& problem_;
  Tile tile_;
  int64_t invocations_;
  int64_t depth_;
  /// Of one tap, in whole quads.
  Size words_;
  Size count_;
  Product product_;
  Sizes pixels_;
  Slice slice_;
  Expr first_pixel_;
  std::vector<Cell> input_cells_;
  std::vector<Pixel> fetched_pixels_;
};

} // namespace sennit::vulkan
