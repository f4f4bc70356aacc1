#include "backend/cpu/select/tile.hpp"

#include <algorithm>

namespace sennit::cpu {
namespace {

/// The registers that a step needs besides the sums.
int operand_registers(int vectors, Arithmetic arithmetic) {
  if (arithmetic.grain() > 1) {
    // Two steps' weights and inputs, and two terms made of them.
    return 2 * vectors + 4;
  }
  // The weights and a broadcast input, and for pairs of i16 their products.
  return vectors + (arithmetic.input == ElementType::i16 ? 2 : 1);
}

Tile tallest_tile(const Target& target, int vectors, int most_rows, Arithmetic arithmetic) {
  const int spare = target.registers - operand_registers(vectors, arithmetic);
  return {std::min(most_rows, spare / vectors), vectors, target.lanes, arithmetic};
}

} // namespace

double Tile::step_cost() const {
  // Two multiply-add units with a latency of four need eight independent sums. Loads mostly hide
  // behind the arithmetic, and weights, which stream from the second cache, least of all.
  const int sums_in_flight = arithmetic.has_narrow_sums ? 2 : 8;
  const double products = std::max(rows * vectors, sums_in_flight);
  // Taking several steps at once spares a quarter of the products, and none of the loads.
  const double busiest =
      arithmetic.grain() > 1 ? std::max(0.75 * products, 1.1 * (rows + vectors)) : products;
  return busiest + 0.1 * rows + 0.3 * vectors + 0.3;
}

double Tile::row_cost(int64_t steps, int64_t outputs) const {
  const auto inputs = static_cast<double>(divide_up(steps, lanes));
  if (arithmetic.is_paired) {
    return 60 + 7 * inputs + 3 * static_cast<double>(divide_up(outputs, lanes));
  }
  return arithmetic.has_narrow_sums ? 10 + 6 * inputs : 0;
}

Tile choose_tile(const Target& target, int64_t rows, int64_t outputs, int most_rows,
                 Arithmetic arithmetic, int64_t steps) {
  constexpr int most_vectors = 5;
  const double placing = 12 / static_cast<double>(steps);
  Tile best = tallest_tile(target, 1, most_rows, arithmetic);
  const auto cost_per_row = [&](const Tile& tile) {
    return static_cast<double>(divide_up(outputs, tile.width())) *
           (tile.step_cost() / tile.rows + placing);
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

bool should_pair(const Target& target, int64_t rows, int64_t steps, int64_t outputs, int most_rows,
                 WeightSource source) {
  // With fewer rows, the weights' way from memory decides the time.
  constexpr int64_t least_rows = 96;
  // Inside a network, where operands come from further away, pairs fall about 12% short of this
  // model. So the tiles that 16 registers hold never gain enough. Staged weights are in cache.
  const bool is_staged = source == WeightSource::staged;
  const double least_gain = is_staged ? 1.1 : 1.17;
  constexpr int64_t cost_per_staged_vector = 17;
  const int64_t scaling =
      is_staged ? cost_per_staged_vector * steps * divide_up(outputs, target.lanes) : 0;
  const auto cost = [&](Arithmetic arithmetic) {
    const Tile tile = choose_tile(target, rows, outputs, most_rows, arithmetic);
    const int64_t tiles = divide_up(rows, tile.rows) * divide_up(outputs, tile.width());
    return static_cast<double>(tiles) * static_cast<double>(steps) * tile.step_cost() +
           static_cast<double>(rows) * tile.row_cost(steps, outputs);
  };
  return rows >= least_rows &&
         (cost(paired_arithmetic) + static_cast<double>(scaling)) * least_gain <= cost({});
}

} // namespace sennit::cpu
