#include "backend/cpu/select/compression.hpp"

namespace sennit::cpu {
namespace {

using graph::Code;
using graph::CompressedProduct;

/// A taller tile leaves no registers for expanding, and repays a copy of the weights.
constexpr int most_rows_in_registers = 3;

ElementType rounded_type(Code code, const Target& target) {
  // Arm's dot product takes signed bytes on both sides.
  const bool fits = target.architecture == Architecture::x86_64 || bits_of(code) < 8;
  return target.has_byte_dot() && fits ? ElementType::i8 : ElementType::i16;
}

bool has_half_weights(const backend::Problem& problem, const Tile& tile) {
  return problem.constant_weights && !problem.is_integer() &&
         size_of(problem.stored_weights) == 2 && tile.arithmetic.is_f32() && problem.taps() == 1 &&
         problem.groups == 1 && !problem.channels().is_open() &&
         problem.channels() % CompressedProduct::least_block == 0;
}

} // namespace

std::optional<Compression> choose_compression(const backend::Problem& problem,
                                              const Settings& settings, Tile& tile) {
  Compression chosen;
  if (const std::optional<CompressedProduct>& product = problem.compressed) {
    chosen = {backend::CodeLayout::of(problem)};
    chosen.input =
        product->rounds_input ? rounded_type(product->code, settings.target) : ElementType::f32;
  } else if (settings.compressed_weights && has_half_weights(problem, tile)) {
    chosen.layout.code = problem.stored_weights == ElementType::f16 ? Code::f16 : Code::bf16;
    chosen.layout.block = CompressedProduct::least_block;
  } else {
    return std::nullopt;
  }
  if (chosen.rounds_input()) {
    // A step also holds the words of codes, a mask, an input, and for i16 a product.
    const int spare =
        settings.target.registers - 2 * tile.vectors - (size_of(chosen.input) == 1 ? 2 : 3);
    tile.rows = std::min(tile.rows, spare / tile.vectors);
  } else {
    chosen.expands_first = tile.rows > most_rows_in_registers;
  }
  return chosen;
}

} // namespace sennit::cpu
