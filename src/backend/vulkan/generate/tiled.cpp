// An implicit matrix product of pixels by outputs, over taps and channels. One workgroup:
//
//   for each slab of 16 words:
//     put the slab's inputs and weights into shared memory, and wait for all
//     start loading the next slab into registers, which hides the latency
//     add the products to each invocation's register tile, and wait for all
//   apply the epilogue, and store
//
// Shared memory is only ever accessed four words at a time. The tiles of invocations interleave, so
// that neighbours read the same or neighbouring quads, without bank conflicts, and store
// neighbouring outputs.
#include "backend/vulkan/generate/tiled.hpp"

#include "backend/vulkan/generate/product.hpp"

namespace sennit::vulkan {
namespace {

constexpr int64_t slab_quads = slab_words / quad;

/// A quad that an invocation brings into shared memory.
struct Cell {
  /// Along the pixels or the quads of outputs, and along the slab.
  Expr across;
  Expr along;
};

struct Pixel {
  Slice slice;
  Expr row;
  Expr column;
};

class TiledGenerator {
public:
  TiledGenerator(Writer& writer, const Problem& problem, const TiledChoice& choice)
      : w_(writer), problem_(problem), choice_(choice), tile_(choice.tile),
        words_(round_up(choice.arithmetic.words(problem.channels()), quad)),
        slabs_(divide_up(problem.taps() * words_, slab_words)),
        product_(writer, problem, choice.arithmetic, {tile_.outputs, words_, slabs_ * slab_words}),
        inputs_(share(slab_quads * tile_.input_pitch())),
        weights_(share(slab_words * tile_.weight_pitch())) {
    locate();
  }

  void emit() {
    if (problem_.summation().is_long()) {
      // Its loops carry nothing but sums, so no slab is loaded ahead.
      store(w_.accumulate(problem_.summation(), slabs_, 1, initial_sums(),
                          [&](Expr slab, const Exprs& so_far) {
                            stage(fetch(slab));
                            w_.barrier();
                            const Exprs sums = multiply(so_far);
                            w_.barrier();
                            return sums;
                          }));
      return;
    }
    const auto round = [&](Expr slab, const Exprs& carried) {
      stage({carried.begin() + sum_count(), carried.end()});
      w_.barrier();
      const Exprs next = fetch(minimum(slab + 1, slabs_ - 1));
      const Exprs sums = multiply({carried.begin(), carried.begin() + sum_count()});
      w_.barrier();
      return joined(sums, next);
    };
    store(w_.fold(0, slabs_, 1, joined(initial_sums(), fetch(w_.number(0))), round));
  }

private:
  int64_t own_quads() const { return tile_.own_outputs / quad; }
  int64_t sum_count() const { return tile_.own_pixels * own_quads(); }
  /// Within the workgroup's tile.
  Expr own_pixel(int64_t i) const { return lane_[0] + i * tile_.pixel_lanes(); }
  Expr own_quad(int64_t j) const { return lane_[1] + j * tile_.output_lanes(); }

  Expr share(int64_t quads) {
    return w_.allocate(kernel::AddressSpace::workgroup, choice_.arithmetic.word, quads * quad);
  }

  void locate() {
    const Shape matrices = divide_batch(problem_).matrices;
    pixels_ = strips_of(problem_, 1);
    // The workgroups that read the same inputs run together, while those are in the cache.
    const Shape grid{element_count(matrices), problem_.groups,
                     divide_up(element_count(pixels_), tile_.pixels),
                     divide_up(problem_.outputs(), tile_.outputs)};
    w_.dispatch(element_count(grid), tile_.invocations());
    const Exprs group = delinearize(w_.coordinate(Coordinate::group), grid);
    slice_ = {delinearize(group[0], matrices), group[1], group[3]};
    first_pixel_ = group[2] * tile_.pixels;
    lane_ = delinearize(w_.coordinate(Coordinate::invocation),
                        {tile_.pixel_lanes(), tile_.output_lanes()});

    const bool weights_lie_along =
        !problem_.constant_weights && !is_contiguous(problem_.weights, problem_.channel_axis());
    input_cells_ = deal(tile_.pixels, slab_quads, !is_planar(problem_.input.storage));
    weight_cells_ = deal(tile_.outputs / quad, slab_words, weights_lie_along);
    for (const Cell& cell : input_cells_) {
      fetched_pixels_.push_back(
          pixel(minimum(first_pixel_ + cell.across, element_count(pixels_) - 1)));
    }
  }

  /// This invocation's cells. Neighbours get those that are neighbours in the buffer.
  std::vector<Cell> deal(int64_t across, int64_t along, bool lies_along) const {
    const int64_t fast = lies_along ? along : across;
    const int64_t slow_lanes = tile_.invocations() / fast;
    const Exprs lane = delinearize(w_.coordinate(Coordinate::invocation), {slow_lanes, fast});
    std::vector<Cell> cells;
    for (int64_t slow = 0; slow < across * along / fast; slow += slow_lanes) {
      cells.push_back(lies_along ? Cell{lane[0] + slow, lane[1]} : Cell{lane[1], lane[0] + slow});
    }
    return cells;
  }

  Pixel pixel(Expr number) const {
    const Exprs at = delinearize(number, pixels_);
    return {{joined(slice_.batch, {at.begin(), at.end() - 2}), slice_.group, slice_.panel},
            at[at.size() - 2],
            at.back()};
  }

  Exprs initial_sums() const {
    Exprs sums;
    for (int64_t i = 0; i < sum_count(); ++i) {
      sums.push_back(i < own_quads() ? product_.initial_sums(slice_, own_quad(i) * quad)
                                     : sums[i - own_quads()]);
    }
    return sums;
  }

  Expr fetch_inputs(const Pixel& at, Expr number) const {
    const graph::Window& window = problem_.window;
    const Shape quads{window[0].taps, window[1].taps, words_ / quad};
    const int64_t count = element_count(quads);
    const bool is_whole = count % slab_quads == 0;
    const Exprs place = delinearize(is_whole ? number : minimum(number, count - 1), quads);
    const Shape& shape = problem_.input.shape();
    Position row = position_of(window[0], shape[problem_.row_axis()], at.row, place[0]);
    row.is_inside = is_whole ? row.is_inside : row.is_inside & (number < count);
    const Position column = position_of(window[1], shape.back(), at.column, place[1]);
    return vector_of(product_.load_inputs(at.slice, row, column, place[2] * quad, quad));
  }

  /// The invocation's cells of inputs, and then of weights.
  Exprs fetch(Expr slab) const {
    Exprs quads;
    for (size_t i = 0; i < input_cells_.size(); ++i) {
      quads.push_back(fetch_inputs(fetched_pixels_[i], slab * slab_quads + input_cells_[i].along));
    }
    for (const Cell& cell : weight_cells_) {
      quads.push_back(
          product_.load_weights(slice_, slab * slab_words + cell.along, cell.across * quad));
    }
    return quads;
  }

  Expr input_index(const Cell& cell) const {
    return (cell.along * tile_.input_pitch() + cell.across) * quad;
  }

  Expr weight_index(const Cell& cell) const {
    return (cell.along * tile_.weight_pitch() + cell.across) * quad;
  }

  void stage(const Exprs& quads) {
    auto next = quads.begin();
    for (const Cell& cell : input_cells_) {
      w_.write(inputs_, input_index(cell), *next++);
    }
    for (const Cell& cell : weight_cells_) {
      w_.write(weights_, weight_index(cell), *next++);
    }
  }

  /// Adds the products of four words of the slab.
  Exprs multiply_quad(Expr number, Exprs sums) {
    std::vector<Exprs> inputs;
    for (int64_t i = 0; i < tile_.own_pixels; ++i) {
      inputs.push_back(lanes_of(w_.read(inputs_, input_index({own_pixel(i), number}), quad)));
    }
    for (int k = 0; k < quad; ++k) {
      for (int64_t j = 0; j < own_quads(); ++j) {
        const Expr weights =
            w_.read(weights_, weight_index({own_quad(j), number * quad + k}), quad);
        for (int64_t i = 0; i < tile_.own_pixels; ++i) {
          Expr& sum = sums[i * own_quads() + j];
          sum = product_.add(sum, inputs[i][k], weights);
        }
      }
    }
    return sums;
  }

  /// In f16, only a slab's 16 products are summed in that type, so errors do not pile up.
  Exprs multiply(Exprs sums) {
    if (choice_.arithmetic.word != ElementType::f16) {
      return w_.fold(0, slab_quads, 1, sums, [&](Expr number, const Exprs& so_far) {
        return multiply_quad(number, so_far);
      });
    }
    Exprs partial(sums.size(), w_.constant({ElementType::f16, 0}, quad));
    for (int64_t number = 0; number < slab_quads; ++number) {
      partial = multiply_quad(w_.number(number), partial);
    }
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] = sums[i] + convert(partial[i], choice_.arithmetic.sum);
    }
    return sums;
  }

  void store(const Exprs& sums) {
    for (int64_t i = 0; i < tile_.own_pixels; ++i) {
      const Expr number = first_pixel_ + own_pixel(i);
      const Pixel at = pixel(number);
      for (int64_t j = 0; j < own_quads(); ++j) {
        const Expr output = own_quad(j) * quad;
        w_.if_then((number < element_count(pixels_)) & product_.exists(slice_, output), [&] {
          product_.store(at.slice, at.row, at.column, output, sums[i * own_quads() + j]);
        });
      }
    }
  }

  Writer& w_;
  const Problem& problem_;
  TiledChoice choice_;
  Tile tile_;
  /// Of one tap, in whole quads.
  int64_t words_;
  int64_t slabs_;
  Product product_;
  /// [quad of the slab][pixel][word] and [word of the slab][output].
  Expr inputs_;
  Expr weights_;

  Shape pixels_;
  Slice slice_;
  Expr first_pixel_;
  /// Along the pixels, and along the outputs.
  Exprs lane_;
  std::vector<Cell> input_cells_;
  std::vector<Cell> weight_cells_;
  std::vector<Pixel> fetched_pixels_;
};

} // namespace

void emit_tiled(Writer& writer, const Problem& problem, const TiledChoice& choice) {
  TiledGenerator(writer, problem, choice).emit();
}

} // namespace sennit::vulkan
