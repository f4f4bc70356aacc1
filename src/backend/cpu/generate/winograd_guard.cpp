#include "backend/cpu/generate/winograd_guard.hpp"

#include "backend/cpu/generate/lanes.hpp"
#include "backend/cpu/generate/tile.hpp"
#include "base/error.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace sennit::cpu {
namespace {

/// Of the sum of |x| |w|. Rounding to bf16 alone takes 4e-3, and the transforms several times that.
constexpr double allowed_error = 1e-3;
constexpr double allowed_bf16_error = 0.125;
/// Five standard deviations, and a factor of two for a window whose weights are smaller than usual.
constexpr double margin = 10;
/// Below this, squares may have been flushed to zero.
constexpr float least_energy = 0x1p-100F;

/// For filters of one size. Of the L1 norm of a window over the L2 norm of its patch.
double least_ratio(const WinogradChoice& choice, int64_t channels) {
  // Standard deviations. In f32, about ten roundings in the transforms, and on average half of
  // those in the sum over the channels, come after a large term.
  const double relative_error =
      choice.tile.arithmetic.is_f32()
          ? 0.4 * 0x1p-24 * std::sqrt(10 + static_cast<double>(channels) / 2) / allowed_error
          : 0.6 * 0x1p-9 / allowed_bf16_error;
  // The sums of pairs add a rounding to each factor, and terms that cancel only in the end.
  const double pairing = choice.tile.arithmetic.is_paired ? 1.5 : 1;
  return margin * pairing * relative_error * choice.rows.error_growth() *
         choice.columns.error_growth();
}

/// One cache line that starts with the least ratio, and then the channels' scales.
Packing pack_limits(const Weights& weights, double ratio) {
  const Size words = words_per_line + round_up(weights.constant.view.extent(1), words_per_line);
  const auto fill = [ratio, profile = weights.profile](std::byte* packed, int64_t) {
    ensure(profile.has_value(), "the weights of a Winograd kernel have not been profiled");
    const auto least = static_cast<float>(ratio * profile->spread);
    std::memcpy(packed, &least, sizeof least);
    std::ranges::copy(std::as_bytes(std::span(profile->channel_scales)),
                      packed + words_per_line * sizeof(float));
  };
  return {digest_of(weights.constant, "winograd limits", ratio),
          {weights.constant.storage},
          static_cast<size_t>(words) * sizeof(float),
          1,
          fill};
}

/// The sum of all lanes but the largest one or two. An output may have tiny weights on a few
/// inputs, so a window counts only for what is spread over more.
Expr spread_sum(Expr lanes) {
  for (int count = std::max(1, lanes.type().lanes / 8); count > 0; --count) {
    lanes = select(lanes < reduce_lanes(lanes, kernel::maximum), lanes, 0);
  }
  return reduce_lanes(lanes, std::plus{});
}

} // namespace

WinogradGuard::WinogradGuard(Writer& writer, const Problem& problem, const WinogradChoice& choice)
    : w_(writer), problem_(problem), choice_(choice),
      limits_(writer.packed([ratio = least_ratio(choice, problem.channels())](
                                const Weights& weights) { return pack_limits(weights, ratio); },
                            ElementType::f32)),
      sums_(writer.scratch(ElementType::f32,
                           (choice.rows.outputs() + 1) * choice.columns.size() * writer.lanes())) {}

Exprs WinogradGuard::no_magnitudes() const {
  return Exprs(choice_.rows.size(), w_.as({ElementType::f32, w_.lanes()}, 0));
}

Exprs WinogradGuard::add_magnitudes(Exprs magnitudes, const Exprs& inputs, Expr channel) const {
  const Expr scales = w_.load(limits_, channel + words_per_line, w_.lanes());
  for (size_t row = 0; row < inputs.size(); ++row) {
    magnitudes[row] = multiply_add(absolute(inputs[row]), scales, magnitudes[row]);
  }
  return magnitudes;
}

void WinogradGuard::finish_column(const Exprs& magnitudes, Expr column, Expr first_channel) const {
  const graph::WindowAxis& rows = problem_.window[0];
  Exprs sums;
  for (int64_t row = 0; row < choice_.rows.outputs(); ++row) {
    const auto first = magnitudes.begin() + row * rows.stride;
    sums.push_back(std::accumulate(first + 1, first + rows.taps, *first));
  }
  sums.push_back(
      std::accumulate(magnitudes.begin() + 1, magnitudes.end(), magnitudes[0] * magnitudes[0],
                      [](Expr sum, Expr next) { return multiply_add(next, next, sum); }));
  const auto with_earlier_channels = [&] {
    Exprs totals = sums;
    for (size_t row = 0; row < totals.size(); ++row) {
      totals[row] = totals[row] + w_.load(sums_, slot(row, column), w_.lanes());
    }
    return totals;
  };
  const Exprs totals = w_.if_else(first_channel > 0, with_earlier_channels, [&] { return sums; });
  for (size_t row = 0; row < totals.size(); ++row) {
    w_.store(sums_, slot(row, column), totals[row]);
  }
}

Expr WinogradGuard::slot(Operand row, Operand column) const {
  return (w_.index(row) * choice_.columns.size() + column) * w_.lanes();
}

Expr WinogradGuard::load_row(Operand row, Expr first_column, int64_t count) const {
  Expr sum = w_.load(sums_, slot(row, first_column), w_.lanes());
  for (int64_t i = 1; i < count; ++i) {
    sum = sum + w_.load(sums_, slot(row, first_column + i), w_.lanes());
  }
  return sum;
}

Expr WinogradGuard::is_accurate(Expr rows, Expr columns) const {
  const Expr energy = reduce_lanes(
      load_row(choice_.rows.outputs(), w_.index(0), choice_.columns.size()), std::plus{});
  const Expr least = square_root(energy) * w_.load(limits_, 0);
  const auto suffices = [&](Expr weakest) { return (least < weakest) & (energy > least_energy); };
  const auto fold_windows = [&](const Exprs& initial,
                                const std::function<Exprs(Expr window, const Exprs&)>& body) {
    const graph::WindowAxis& axis = problem_.window[1];
    return w_.loop(0, rows, 1, initial, [&](Expr row, const Exprs& above) {
      return w_.loop(0, columns, 1, above, [&](Expr column, const Exprs& so_far) {
        return body(load_row(row, column * axis.stride, axis.taps), so_far);
      });
    });
  };
  const Expr infinity = w_.as({ElementType::f32}, HUGE_VAL);

  // Taking the weakest window in each lane by itself is quicker, and mostly enough.
  const Expr quick = fold_windows({splat(infinity, w_.lanes())}, [](Expr window, const Exprs& min) {
    return Exprs{minimum(window, min[0])};
  })[0];
  const auto look_closely = [&] {
    const Exprs found = fold_windows(
        {infinity, w_.as({ElementType::f32, w_.lanes()}, 0)}, [](Expr window, const Exprs& so_far) {
          return Exprs{minimum(spread_sum(window), so_far[0]), window + so_far[1]};
        });
    const Expr is_all_zero = equal(energy, 0) & ~any(not_equal(found[1], 0));
    return Exprs{suffices(found[0]) | is_all_zero};
  };
  const Expr passes = suffices(spread_sum(quick));
  return w_.if_else(passes, [&] { return Exprs{passes}; }, look_closely)[0];
}

} // namespace sennit::cpu
