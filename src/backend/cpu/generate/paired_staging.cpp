#include "backend/cpu/generate/paired_staging.hpp"

#include "backend/cpu/generate/paired.hpp"
#include "backend/cpu/select/filter_profile.hpp"

#include <cmath>

namespace sennit::cpu {
namespace {

using enum ElementType;

class Balancer {
public:
  Balancer(Writer& writer, const PairedLayout& layout, Expr weights, Expr outputs)
      : w_(writer), layout_(layout), weights_(weights), outputs_(outputs),
        headers_(writer.argument(layout.headers())),
        step_scales_(writer.argument(layout.step_scales())),
        inverse_scales_(writer.scratch(f32, layout.steps)),
        zeros_(writer.as({f32, writer.lanes()}, 0)) {}

  void emit() const {
    choose_step_scales();
    w_.loop(0, (outputs_ + (layout_.width - 1)) / layout_.width, 1, [&](Expr matrix) {
      const Expr header = headers_ + matrix * layout_.header_words();
      const Expr least =
          w_.loop(0, layout_.width, w_.lanes(), {zeros_}, [&](Expr column, const Exprs& so_far) {
            return Exprs{maximum(balance_outputs(matrix, column, header + column), so_far[0])};
          })[0];
      w_.store(weights_, header + layout_.least_spread(), reduce_lanes(least, kernel::maximum));
    });
  }

private:
  Expr index(Expr matrix, Expr step, Operand column) const {
    return (matrix * layout_.steps + step) * layout_.width + column;
  }

  /// The columns after the last output count as zero.
  Expr load(Expr matrix, Expr step, Expr column) const {
    return select(first_lanes(outputs_ - (matrix * layout_.width + column), w_.lanes()),
                  w_.load(weights_, index(matrix, step, column), w_.lanes()), 0);
  }

  /// From the first matrix, which is sample enough: the trust in rows rests on no choice of them.
  void choose_step_scales() const {
    const Expr share = 1.0 / convert(minimum(outputs_, layout_.width), f32);
    w_.loop(0, layout_.steps, 1, [&](Expr step) {
      Expr energies = zeros_;
      for (int64_t column = 0; column < layout_.width; column += w_.lanes()) {
        const Expr weight = load(w_.index(0), step, w_.index(column));
        energies = multiply_add(weight, weight, energies);
      }
      const Expr size = power_of_two(root_exponent(reduce_lanes(energies, std::plus{}) * share));
      const Expr bounded = minimum(maximum(size, least_channel_scale), 1 / least_channel_scale);
      const Expr scale = select(equal(step % steps_per_sign_change, 0), -bounded, bounded);
      w_.store(weights_, step_scales_ + step, scale);
      w_.store(inverse_scales_, step, 1.0 / scale);
    });
  }

  /// Of a vector of neighbouring outputs. Returns the least spread of the rows that each trusts.
  Expr balance_outputs(Expr matrix, Expr column, Expr header) const {
    const auto balanced = [&](Expr weight, Expr step) {
      return weight * splat(w_.load(inverse_scales_, step), w_.lanes());
    };
    const Exprs measures =
        w_.loop(0, layout_.steps, 1, {zeros_, zeros_, zeros_}, [&](Expr step, const Exprs& so_far) {
          const Expr weight = load(matrix, step, column);
          const Expr scaled = balanced(weight, step);
          const Expr in_grains = weight * whole_grains;
          return Exprs{multiply_add(scaled, scaled, so_far[0]), so_far[1] + absolute(weight),
                       so_far[2] + absolute(in_grains - round_even(in_grains))};
        });
    const Expr energy = measures[0];
    const Expr is_zero = equal(measures[1], 0);
    const Expr has_fractions = measures[2] > 0;
    const Expr exponent = root_exponent(energy * (1.0 / static_cast<double>(layout_.steps)));
    const Expr scale = power_of_two(exponent);
    const Expr is_in_range = (scale >= least_output_scale) & (scale <= 1 / least_output_scale);
    const Expr factor = select(is_in_range, inverse_power_of_two(exponent), 1);

    const Exprs sums = w_.loop(
        0, layout_.steps, paired_steps, {zeros_, zeros_}, [&](Expr first, const Exprs& so_far) {
          Exprs scaled;
          Expr shortfalls = zeros_;
          for (int64_t i = 0; i < paired_steps; ++i) {
            scaled.push_back(balanced(load(matrix, first + i, column), first + i) * factor);
            w_.store(weights_, index(matrix, first + i, column), scaled.back());
            const Expr shortfall = maximum(small_weight - absolute(scaled.back()), 0);
            shortfalls = multiply_add(shortfall, shortfall, shortfalls);
          }
          return Exprs{multiply_add(scaled[0], scaled[1], so_far[0]), so_far[1] + shortfalls};
        });
    w_.store(weights_, header + PairedLayout::corrections(), -sums[0]);
    w_.store(weights_, header + layout_.output_scales(),
             select(is_zero, 0, select(is_in_range, scale, 1)));
    const Expr least = least_spread(square_root(energy) * factor, square_root(sums[1]));
    return select(is_zero, 0, select(is_in_range & has_fractions, least, HUGE_VAL));
  }

  Writer& w_;
  const PairedLayout& layout_;
  Expr weights_;
  Expr outputs_;
  Expr headers_;
  Expr step_scales_;
  Expr inverse_scales_;
  Expr zeros_;
};

} // namespace

void balance_staged(Writer& writer, const PairedLayout& layout, Expr weights, Expr outputs) {
  Balancer(writer, layout, weights, outputs).emit();
}

} // namespace sennit::cpu
