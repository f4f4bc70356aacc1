// Chooses how a product keeps its weights compressed, and how it expands them.
#pragma once

#include "backend/common/code_layout.hpp"
#include "backend/cpu/select/settings.hpp"
#include "backend/cpu/select/tile.hpp"

namespace sennit::cpu {

struct Compression {
  backend::CodeLayout layout;
  /// Unless it is f32, the input is rounded to integers of this type.
  ElementType input = ElementType::f32;
  /// Whether a task expands each chunk into scratch memory, for all its tiles to pass over.
  bool expands_first = false;
  SENNIT_FIELDS(layout, input, expands_first)

  bool rounds_input() const { return input != ElementType::f32; }
};

/// Nothing for weights that are packed as the tile takes them. It may shorten the tile.
std::optional<Compression> choose_compression(const backend::Problem& problem,
                                              const Settings& settings, Tile& tile);

} // namespace sennit::cpu
