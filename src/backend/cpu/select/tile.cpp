#include "backend/cpu/select/tile.hpp"

#include <algorithm>

namespace sennit::cpu {
namespace {

/// Besides the sums, a step holds its vectors of weights and one broadcast input; and pairs of i16
/// need a register for their products.
Tile tallest_tile(const Target& target, int vectors, int most_rows, Arithmetic arithmetic) {
  const int spare = target.registers - vectors - (arithmetic.input == ElementType::i16 ? 2 : 1);
  return {std::min(most_rows, spare / vectors), vectors, target.lanes, arithmetic};
}

} // namespace

double Tile::step_cost() const {
  // Two multiply-add units with a latency of four need eight independent sums. Loads mostly hide
  // behind the arithmetic, and weights, which stream from the second cache, least of all.
  constexpr int sums_in_flight = 8;
  return std::max(rows * vectors, sums_in_flight) + 0.1 * rows + 0.3 * vectors + 0.3;
}

Tile choose_tile(const Target& target, int64_t rows, int64_t outputs, int most_rows,
                 Arithmetic arithmetic) {
  constexpr int most_vectors = 5;
  Tile best = tallest_tile(target, 1, most_rows, arithmetic);
  const auto cost_per_row = [&](const Tile& tile) {
    return static_cast<double>(divide_up(outputs, tile.width())) * tile.step_cost() / tile.rows;
  };
  for (int vectors = 2; vectors <= most_vectors; ++vectors) {
    // A wider tile must not lose more than a little: it also makes fewer passes over the input.
    const Tile tile = tallest_tile(target, vectors, most_rows, arithmetic);
    if (tile.rows >= 4 && cost_per_row(tile) < cost_per_row(best) * (vectors <= 4 ? 1.01 : 1)) {
      best = tile;
    }
  }

  const auto cost = [&](const Tile& tile) {
    return static_cast<double>(divide_up(rows, tile.rows)) * tile.step_cost();
  };
  // Another height is another kernel to compile, which a small gain does not repay.
  double to_beat = cost(best) * 0.97;
  for (Tile tile = best; --tile.rows > 0;) {
    if (cost(tile) < to_beat || (rows < best.rows && tile.rows >= rows)) {
      best = tile;
      to_beat = cost(tile);
    }
  }
  return best;
}

} // namespace sennit::cpu
