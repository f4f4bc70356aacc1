// An implicit matrix product of pixels by outputs, in slabs of 16 words, with a register tile for
// each invocation.
//
// Shared memory is only ever accessed four words at a time. The tiles of invocations interleave, so
// that neighbours read the same or neighbouring quads, without bank conflicts, and store
// neighbouring outputs.
#include "backend/vulkan/generate/tiled.hpp"

#include "backend/vulkan/generate/slabs.hpp"

namespace sennit::vulkan {
namespace {

constexpr int64_t slab_quads = slab_words / quad;

class TiledGenerator {
public:
  TiledGenerator(Writer& writer, const Problem& problem, const TiledChoice& choice)
      : w_(writer), choice_(choice), tile_(choice.tile),
        slabs_(writer, problem, choice.arithmetic, tile_, tile_.invocations(), slab_words),
        weight_cells_(slabs_.deal_weights(1)),
        inputs_(writer.share(choice.arithmetic.word, slab_words * tile_.input_pitch())),
        weights_(writer.share(choice.arithmetic.word, slab_words * tile_.weight_pitch() * quad)),
        lane_(writer.delinearize(writer.coordinate(Coordinate::invocation),
                                 {tile_.pixel_lanes(), tile_.output_lanes()})) {}

  void emit() {
    const Exprs sums = slabs_.run(
        initial_sums(), [&](Expr slab) { return slabs_.fetch(slab, weight_cells_, 1); },
        [&](const Exprs& quads) { stage(quads); },
        [&](const Exprs& so_far) { return multiply(so_far); });
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      slabs_.store(own_pixel(i / own_quads()), own_quad(i % own_quads()) * quad, sums[i]);
    }
  }

private:
  int64_t own_quads() const { return tile_.own_outputs / quad; }
  /// Within the workgroup's tile.
  Expr own_pixel(int64_t i) const { return lane_[0] + i * tile_.pixel_lanes(); }
  Expr own_quad(int64_t j) const { return lane_[1] + j * tile_.output_lanes(); }

  Exprs initial_sums() const {
    Exprs sums;
    for (int64_t i = 0; i < tile_.own_pixels * own_quads(); ++i) {
      sums.push_back(i < own_quads() ? slabs_.initial_sums(own_quad(i) * quad)
                                     : sums[i - own_quads()]);
    }
    return sums;
  }

  Expr input_index(Expr across, Expr along) const {
    return (along * tile_.input_pitch() + across) * quad;
  }

  Expr weight_index(Expr across, Expr along) const {
    return (along * tile_.weight_pitch() + across) * quad;
  }

  /// In every tile, the invocations divide the cells evenly.
  void stage(const Exprs& quads) {
    auto next = quads.begin();
    for (const Cell& cell : slabs_.input_cells()) {
      w_.write(inputs_, input_index(cell.across, cell.along), *next++);
    }
    for (const Cell& cell : weight_cells_) {
      w_.write(weights_, weight_index(cell.across, cell.along), *next++);
    }
  }

  /// Adds the products of four words of the slab.
  Exprs multiply_quad(Expr number, Exprs sums) {
    std::vector<Exprs> inputs;
    for (int64_t i = 0; i < tile_.own_pixels; ++i) {
      inputs.push_back(lanes_of(w_.read(inputs_, input_index(own_pixel(i), number), quad)));
    }
    for (int k = 0; k < quad; ++k) {
      for (int64_t j = 0; j < own_quads(); ++j) {
        const Expr weights = w_.read(weights_, weight_index(own_quad(j), number * quad + k), quad);
        for (int64_t i = 0; i < tile_.own_pixels; ++i) {
          Expr& sum = sums[i * own_quads() + j];
          sum = slabs_.product().add(sum, inputs[i][k], weights);
        }
      }
    }
    return sums;
  }

  Exprs multiply(const Exprs& sums) {
    return w_.fold(0, slab_quads, 1, sums,
                   [&](Expr number, const Exprs& so_far) { return multiply_quad(number, so_far); });
  }

  Writer& w_;
  TiledChoice choice_;
  Tile tile_;
  Slabs slabs_;
  std::vector<Cell> weight_cells_;
  /// [quad of the slab][pixel][word] and [word of the slab][output].
  Expr inputs_;
  Expr weights_;
  /// Along the pixels, and along the outputs.
  Exprs lane_;
};

} // namespace

void emit_tiled(Writer& writer, const Problem& problem, const TiledChoice& choice) {
  TiledGenerator(writer, problem, choice).emit();
}

} // namespace sennit::vulkan
