#include "backend/cpu/select/window.hpp"

#include "backend/cpu/select/direct.hpp"

#include <algorithm>

namespace sennit::cpu {
namespace {

using backend::is_contiguous;

/// With so many taps, gathering vectors of channels costs less than unaligned loads along a row.
constexpr int64_t least_gathered_taps = 100;

/// As long as `most`, or a little shorter if that divides a short extent better.
int64_t even_part(Size extent, int64_t most) {
  return extent.is_open() ? most : static_cast<int64_t>(divide_up(extent, divide_up(extent, most)));
}

} // namespace

int64_t choose_strip(const graph::WindowAxis& columns, Size width) {
  constexpr int64_t widest_strip = 8;
  if (columns.taps > most_unrolled_taps) {
    return 1;
  }
  if (!width.is_open() && width <= 4 * widest_strip) {
    return even_part(width, widest_strip);
  }
  int64_t strip = widest_strip;
  while (width < strip) {
    strip /= 2;
  }
  return strip;
}

std::optional<StagedWindowChoice> choose_staged_window(const memory::Storage& input,
                                                       const memory::Storage& output,
                                                       graph::Window window, bool is_pool,
                                                       const Target& target) {
  StagedWindowChoice choice{.is_transposed = is_pool && is_contiguous(input, 2) &&
                                             is_contiguous(output, 2) &&
                                             output.shape()[3].nominal() > 1};
  Sizes shape = output.shape();
  if (choice.is_transposed) {
    std::swap(shape[2], shape[3]);
    std::swap(window[0], window[1]);
  }
  const int64_t taps = window[0].taps * window[1].taps;
  const int64_t channels = shape[1].nominal();
  const bool lies_in_planes = choice.is_transposed || backend::is_planar(input);
  const bool is_wide = window[1].taps > most_unrolled_taps && !lies_in_planes;
  choice.is_planar = channels < target.lanes / 2 ||
                     (lies_in_planes && (taps < least_gathered_taps || channels < target.lanes));
  if (taps > backend::Summation::most_plain_terms ||
      (choice.is_planar ? shape[3].nominal() < target.lanes / 2 : !is_wide && !lies_in_planes)) {
    return std::nullopt;
  }

  choice.folds_rows = is_pool && choice.is_planar;
  const int64_t vector_columns = choice.is_planar ? target.lanes : 1;
  choice.strip = even_part(divide_up(shape[3], vector_columns), choice.is_planar ? 4 : 8);
  const int64_t strip_columns = choice.strip * vector_columns;
  choice.block_columns = even_part(divide_up(shape[3], strip_columns), 16) * strip_columns;
  const int64_t row_bytes =
      patch_extent(window[1], choice.block_columns) * target.lanes / vector_columns * 4;
  const int64_t fitting_rows = target.private_cache_bytes / (choice.is_planar ? 8 : 2) / row_bytes;
  if (window[0].span() > 4 * fitting_rows) {
    return std::nullopt;
  }
  const int64_t rows =
      std::max(fitting_rows - window[0].span(), window[0].span()) / window[0].stride;
  choice.block_rows = even_part(shape[2], std::clamp<int64_t>(rows, 1, 64));
  return choice;
}

} // namespace sennit::cpu
