// How kernels keep compressed weights: in panels of outputs, and without expanding them.
#pragma once

#include "backend/common/problem.hpp"

#include <array>

namespace sennit::backend {

/// A packed panel is a list of blocks. Each has rows of words with the codes, and then perhaps a
/// row of scales and one of zero points. Signed codes are packed as unsigned ones.
struct CodeLayout {
  /// As the model has them.
  graph::Code code = graph::Code::u4;
  size_t packed_axis = 1;
  int64_t block = 0;
  bool has_scales = false;
  bool has_zero_points = false;
  /// Of the packed codes, unless they have their own.
  int64_t zero_point = 0;
  SENNIT_FIELDS(code, packed_axis, block, has_scales, has_zero_points, zero_point)

  /// For a problem with compressed weights.
  static CodeLayout of(const Problem& problem);

  int64_t codes_per_word() const { return 32 / bits_of(code); }
  int64_t code_rows() const { return block / codes_per_word(); }
  int64_t rows() const { return code_rows() + (has_scales ? 1 : 0) + (has_zero_points ? 1 : 0); }
  /// What packing adds to each code.
  int64_t bias() const { return is_signed(code) ? int64_t{1} << (bits_of(code) - 1) : 0; }

  /// The weight that the lowest bits of a u32 stand for. What the layout lacks is none.
  Expr expand(Expr bits, Expr scale, Expr own_zero_point) const;
};

/// Packs into [panel][block][row][output in the panel], in words.
class CodePacker {
public:
  CodePacker(graph::Constant codes, std::vector<graph::Constant> parameters,
             const CodeLayout& layout, int64_t width);

  int64_t panels() const { return divide_up(outputs_, width_); }
  int64_t panel_words() const { return blocks_ * layout_.rows() * width_; }
  /// Writes one panel to its place among all.
  void operator()(std::byte* packed, int64_t panel) const;

private:
  /// `columns` are the offsets of a row's elements.
  void pack_codes(int64_t output, const std::vector<int64_t>& columns, uint32_t* words) const;
  /// The word whose first code is at `step`. Rows that share their bytes differ in `field`.
  uint32_t assemble(const std::byte* row, int64_t field, const std::vector<int64_t>& columns,
                    int64_t step) const;

  graph::Constant codes_;
  std::vector<graph::Constant> parameters_;
  CodeLayout layout_;
  int64_t width_;
  int64_t bits_;
  int64_t element_bytes_;
  /// By axis, how many codes share an element.
  std::array<int64_t, 2> per_element_{1, 1};
  int64_t outputs_;
  int64_t blocks_;
  /// Flipping these bits of a word adds the bias to its codes.
  uint32_t signs_ = 0;
};

} // namespace sennit::backend
