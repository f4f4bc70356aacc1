// The operands, the arithmetic and the result of a convolution or a matrix product, for the kernels
// that tile it.
//
// They step through the channels in words, as `Arithmetic` describes, and hold their sums in
// vectors of four neighbouring outputs.
#pragma once

#include "backend/vulkan/generate/access.hpp"
#include "backend/vulkan/generate/packing.hpp"
#include "backend/vulkan/generate/strip.hpp"

namespace sennit::vulkan {

/// An element of the input as a factor, less its zero point. Not for dot products.
Expr as_factor(Expr input, const Arithmetic& arithmetic);
/// Floats or integers, all of one type.
Expr add_product(Expr sum, Expr a, Expr b);

/// A panel of outputs, which are counted from its first.
struct Slice {
  /// The weights need none if all images share them.
  Exprs batch;
  Expr group;
  Expr panel;
};

class Product {
public:
  /// The kernel reads `panel.rows` rows, and the outputs of whole panels.
  Product(Writer& writer, const Problem& problem, const Arithmetic& arithmetic, PanelShape panel);

  /// `count` words from `word` on, a multiple of that count. Channels that do not exist and padding
  /// add nothing to a sum. With `all_exist` the caller vouches that the words hold no such channel.
  Exprs load_inputs(const Slice& slice, const Position& row, const Position& column, Expr word,
                    int count, bool all_exist = false) const;
  /// The words of four outputs from `output` on, in the type of the inputs' words, for `count` rows
  /// from `row` on. Compressed weights need a multiple of the count there, and no more than a
  /// word holds.
  Exprs load_weights(const Slice& slice, Expr row, Expr output, int count = 1) const;
  Expr initial_sums(const Slice& slice, Expr output) const;
  /// `sums` are of `Arithmetic::sum` or, for words of f16, of that.
  Expr add(Expr sums, Expr input, Expr weights) const;
  Expr exists(const Slice& slice, Expr output) const;
  /// Stores those of the four outputs that exist, of which the first must.
  void store(const Slice& slice, Expr row, Expr column, Expr output, Expr sums) const;

private:
  Expr load_unpacked(const Slice& slice, Expr row, Expr output) const;
  /// Whether weights that are not packed, such as attention's keys, can be read in runs of
  /// channels.
  bool lies_along_channels(int count) const;
  Exprs load_transposed(const Slice& slice, Expr row, Expr output, int count) const;
  Exprs expand_codes(const Slice& slice, Expr row, Expr output, int count) const;

  Writer& w_;
  const Problem& problem_;
  Arithmetic arithmetic_;
  PanelShape panel_;
  PortAccess input_;
  PortAccess output_;
  /// One or the other.
  Expr packed_;
  std::optional<Access> unpacked_;
};

} // namespace sennit::vulkan
