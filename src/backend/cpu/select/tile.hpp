// The register tile of a product: how many rows and vectors of sums stay in registers.
#pragma once

#include "backend/cpu/target.hpp"
#include "base/fields.hpp"

#include <sennit/tensor.hpp>

namespace sennit::cpu {

inline constexpr int64_t paired_steps = 4;

/// The operands of a product come in 32-bit words, each of one or more neighbours in the reduction.
struct Arithmetic {
  ElementType input = ElementType::f32;
  ElementType weight = ElementType::f32;
  /// Whether two of every `paired_steps` steps share one multiplication: see generate/paired.hpp.
  bool is_paired = false;
  /// Whether products of bytes are first summed in 16 bits: see generate/narrow_sums.hpp.
  bool has_narrow_sums = false;
  SENNIT_FIELDS(input, weight, is_paired, has_narrow_sums)

  bool is_f32() const { return input == ElementType::f32; }
  int64_t elements_per_word() const { return 4 / static_cast<int64_t>(size_of(input)); }
  /// How many steps of the reduction a tile takes at once.
  int64_t grain() const { return is_paired ? paired_steps : has_narrow_sums ? 2 : 1; }
};

inline constexpr Arithmetic paired_arithmetic{.is_paired = true};

inline constexpr Arithmetic narrow_arithmetic{ElementType::u8, ElementType::i8, false, true};

struct Tile {
  int rows = 1;
  int vectors = 1;
  int lanes = 1;
  Arithmetic arithmetic;
  SENNIT_FIELDS(rows, vectors, lanes, arithmetic)

  /// The outputs that one tile covers; packed weights come in panels of this width.
  int64_t width() const { return int64_t{vectors} * lanes; }
  /// The time for one step of the reduction, where a vector multiply-add takes 1.
  double step_cost() const;
  /// What paired products and narrow sums add for each row, of that many steps and outputs.
  double row_cost(int64_t steps, int64_t outputs) const;
};

/// For `rows` rows of `outputs` sums. The width does not depend on `rows`, so that packed weights
/// serve every image size; the height varies only when there are few rows. Few `steps`
/// favour a wide tile, which finds the place of each row less often.
Tile choose_tile(const Target& target, int64_t rows, int64_t outputs, int most_rows,
                 Arithmetic arithmetic = {}, int64_t steps = 1 << 16);

/// Whether the weights are packed beforehand, or staged and scaled by each task.
enum class WeightSource : std::uint8_t { packed, staged };

/// Whether paired products repay their preparation, on a target with separate adders.
bool should_pair(const Target& target, int64_t rows, int64_t steps, int64_t outputs, int most_rows,
                 WeightSource source = WeightSource::packed);

} // namespace sennit::cpu
