// Exact products of bytes at the speed of `vpmaddubsw`, for x86 without VNNI.
//
// That instruction sums two products in 16 bits, and two of its results can be added there too.
// Whatever the weights, nothing overflows while the inputs of such a sum add up to at most 256. So
// a task lists the places where they do not, and mends its sums for those. Where that would be
// many, it takes sums of two terms rather than four, or else of one.
#pragma once

#include "backend/cpu/generate/patch.hpp"
#include "backend/cpu/generate/tile.hpp"

namespace sennit::cpu {

class NarrowSums {
public:
  /// The inputs of a task, each pixel's in even runs.
  struct Inputs {
    Expr words;
    Expr pixels;
    std::function<Expr(Expr pixel)> pixel_index;
    Expr runs;
    Expr run_length;
    std::function<Expr(Expr run)> run_offset;
    /// Whether a run may end within a vector.
    bool is_ragged = false;
    /// A bound on the words of all runs of all pixels.
    Size most_words = 0;
    int64_t most_pixels = 0;
  };

  /// Scans the inputs.
  NarrowSums(Writer& writer, const Tile& tile, Inputs inputs);

  /// Emits `accumulate` for each number of terms, and runs it for the one that suits the inputs.
  Exprs with_terms(const std::function<Exprs(int terms)>& accumulate) const;
  /// Corrects the finished sums of a tile, which lie at `index` of `sums`.
  void mend(Expr tile, Expr weights, Expr first_weight, Expr sums, Expr index) const;

private:
  /// Returns how many places it has found, or any number beyond `limit`.
  Expr list_places(Expr terms, Expr limit) const;
  Expr list_pixel(Expr pixel, Expr row, Expr terms, Expr count) const;

  Writer& w_;
  Tile tile_;
  Inputs inputs_;
  /// For each place: the index of its inputs, its step, and its row in the tile.
  Expr places_;
  /// By tile, the number of its first place.
  Expr starts_;
  Expr terms_;
};

} // namespace sennit::cpu
