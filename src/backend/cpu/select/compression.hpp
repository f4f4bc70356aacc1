// Chooses how a product keeps its weights compressed, and how it expands them.
#pragma once

#include "backend/common/problem.hpp"
#include "backend/cpu/select/settings.hpp"
#include "backend/cpu/select/tile.hpp"

namespace sennit::cpu {

/// A packed panel is a list of blocks. Each has rows of words with the codes, and then perhaps a
/// row of scales and one of zero points. Signed codes are packed as unsigned ones.
struct Compression {
  /// As the model has them.
  graph::Code code = graph::Code::u4;
  size_t packed_axis = 1;
  int64_t block = 0;
  bool has_scales = false;
  bool has_zero_points = false;
  /// Of the packed codes, unless they have their own.
  int64_t zero_point = 0;
  /// Unless it is f32, the input is rounded to integers of this type.
  ElementType input = ElementType::f32;
  /// Whether a task expands each chunk into scratch memory, for all its tiles to pass over.
  bool expands_first = false;
  SENNIT_FIELDS(code, packed_axis, block, has_scales, has_zero_points, zero_point, input,
                expands_first)

  bool rounds_input() const { return input != ElementType::f32; }
  int64_t codes_per_word() const { return 32 / bits_of(code); }
  int64_t code_rows() const { return block / codes_per_word(); }
  int64_t rows() const { return code_rows() + (has_scales ? 1 : 0) + (has_zero_points ? 1 : 0); }
  /// What packing adds to each code.
  int64_t bias() const { return is_signed(code) ? int64_t{1} << (bits_of(code) - 1) : 0; }
};

/// Nothing for weights that are packed as the tile takes them. It may shorten the tile.
std::optional<Compression> choose_compression(const backend::Problem& problem,
                                              const Settings& settings, Tile& tile);

} // namespace sennit::cpu
