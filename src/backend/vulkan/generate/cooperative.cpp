// An implicit matrix product of pixels by outputs, in which each subgroup holds a few matrices of
// sums.
//
// Both factors lie in shared memory with their channels side by side, as every GPU loads them best.
// Which invocation holds which sum is the driver's secret, so the sums pass through shared memory
// too, a matrix at a time, on their way to the epilogue.
#include "backend/vulkan/generate/cooperative.hpp"

#include "backend/vulkan/generate/slabs.hpp"

namespace sennit::vulkan {
namespace {

using kernel::Op;

Expr widened(Expr index) {
  return convert(index, ElementType::i64);
}

class CooperativeGenerator {
public:
  CooperativeGenerator(Writer& writer, const Problem& problem, const CooperativeChoice& choice)
      : w_(writer), choice_(choice), tile_(choice.tile), matrix_(choice.matrix),
        own_{tile_.own_pixels / matrix_.rows, tile_.own_outputs / matrix_.columns},
        slabs_(writer, problem, choice.arithmetic, tile_, choice.invocations(), choice.depth()),
        weight_cells_(slabs_.deal_weights(quad)),
        inputs_(writer.share(choice.arithmetic.word, tile_.pixels * choice.pitch())),
        weights_(writer.share(choice.arithmetic.word, tile_.outputs * choice.pitch())) {
    const Exprs place = w_.delinearize(w_.coordinate(Coordinate::subgroup),
                                       {tile_.pixel_lanes(), tile_.output_lanes()});
    first_pixel_ = place[0] * tile_.own_pixels;
    first_output_ = place[1] * tile_.own_outputs;
    const kernel::Type sums{choice.arithmetic.sum, 1, kernel::AddressSpace::subgroup};
    for (int64_t i = 0; i < element_count(own_); ++i) {
      sums_.push_back(w_.emit(Op::matrix, sums, {}, {matrix_.rows, matrix_.columns}));
    }
  }

  void emit() {
    slabs_.run(
        {}, [&](Expr slab) { return slabs_.fetch(slab, weight_cells_, quad); },
        [&](const Exprs& quads) { stage(quads); },
        [&](const Exprs& none) {
          multiply();
          return none;
        });
    store();
  }

private:
  void stage(const Exprs& quads) {
    auto next = quads.begin();
    for (const Cell& cell : slabs_.input_cells()) {
      const Expr words = *next++;
      w_.if_then(cell.is_own, [&] {
        w_.write(inputs_, cell.across * choice_.pitch() + cell.along * quad, words);
      });
    }
    for (const Cell& cell : weight_cells_) {
      const std::span rows(next, quad);
      next += quad;
      w_.if_then(cell.is_own, [&] { stage_transposed(cell, rows); });
    }
  }

  void stage_transposed(const Cell& cell, std::span<const Expr> rows) {
    for (int output = 0; output < quad; ++output) {
      Exprs words;
      for (const Expr row : rows) {
        words.push_back(extract(row, output));
      }
      w_.write(weights_, (cell.across * quad + output) * choice_.pitch() + cell.along * quad,
               vector_of(words));
    }
  }

  void multiply() {
    const int64_t depth = matrix_.depth / choice_.arithmetic.depth();
    const int64_t pitch = choice_.pitch();
    for (int64_t word = 0; word < choice_.depth(); word += depth) {
      for (int64_t i = 0; i < std::ssize(sums_); ++i) {
        const Expr pixel = first_pixel_ + i / own_[1] * matrix_.rows;
        const Expr output = first_output_ + i % own_[1] * matrix_.columns;
        w_.emit(Op::matrix_multiply_add, std::nullopt,
                {sums_[i], inputs_, widened(pixel * pitch + word), weights_,
                 widened(output * pitch + word)},
                {depth, pitch});
      }
    }
  }

  /// A loop over the matrices keeps the code of the epilogue short.
  void store() {
    const int64_t pitch = choice_.sum_pitch();
    const Expr shared =
        w_.share(choice_.arithmetic.sum, tile_.invocations() * matrix_.rows * pitch);
    const Expr start = w_.coordinate(Coordinate::subgroup) * (matrix_.rows * pitch);
    const Shape quads{matrix_.rows, matrix_.columns / quad};
    w_.fold(0, sums_.size(), 1, {}, [&](Expr number, const Exprs& none) {
      for (size_t i = 0; i < sums_.size(); ++i) {
        w_.if_then(equal(number, i), [&] {
          w_.emit(Op::matrix_store, std::nullopt, {sums_[i], shared, widened(start)}, {pitch});
        });
      }
      w_.barrier();
      const Exprs corner = w_.delinearize(number, own_);
      w_.fold(w_.coordinate(Coordinate::subgroup_lane), element_count(quads), choice_.subgroup, {},
              [&](Expr cell, const Exprs&) {
                const Exprs at = w_.delinearize(cell, quads);
                const Expr output = first_output_ + corner[1] * matrix_.columns + at[1] * quad;
                const Expr sums = w_.read(shared, start + at[0] * pitch + at[1] * quad, quad);
                slabs_.store(first_pixel_ + corner[0] * matrix_.rows + at[0], output,
                             choice_.arithmetic.has_dot ? sums + slabs_.initial_sums(output)
                                                        : sums);
                return none;
              });
      w_.barrier();
      return none;
    });
  }

  Writer& w_;
  CooperativeChoice choice_;
  Tile tile_;
  MatrixShape matrix_;
  /// The subgroup's matrices, along the pixels and along the outputs.
  Shape own_;
  Slabs slabs_;
  std::vector<Cell> weight_cells_;
  /// [pixel][word] and [output][word].
  Expr inputs_;
  Expr weights_;
  // The subgroup's corner in the tile.
  Expr first_pixel_;
  Expr first_output_;
  Exprs sums_;
};

} // namespace

void emit_cooperative(Writer& writer, const Problem& problem, const CooperativeChoice& choice) {
  CooperativeGenerator(writer, problem, choice).emit();
}

} // namespace sennit::vulkan
