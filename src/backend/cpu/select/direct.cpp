#include "backend/cpu/select/direct.hpp"

#include "backend/cpu/select/direct_tasks.hpp"

#include <algorithm>

namespace sennit::cpu {
namespace {

using backend::is_contiguous;
using backend::is_planar;

/// Each row of a tile has an address register to itself.
constexpr int most_tile_rows = 8;
/// The sums of chunks are added one after the other, and their rounding errors with them.
constexpr int64_t most_chunks = 256;

bool can_take_narrow_sums(const Problem& problem) {
  return problem.is_integer() && problem.weights.type.element == ElementType::i8 &&
         size_of(problem.input.element_after()) == 1 && problem.channels() % 8 == 0 &&
         (problem.taps() == 1 || !is_planar(problem.input.storage));
}

/// Narrow sums are fast while most inputs are small, as after a ReLU or a SiLU, which a low zero
/// point tells. The inputs of matrix products often have theirs subtracted later.
bool suits_narrow_sums(const Problem& problem, const Target& target) {
  constexpr int64_t highest_zero_point = 32;
  return target.architecture == Architecture::x86_64 && problem.is_convolution &&
         can_take_narrow_sums(problem) && !is_planar(problem.input.storage) &&
         staged_zero_point(problem, {.arithmetic = narrow_arithmetic}) <= highest_zero_point;
}

/// Whether the input lies in whole words of the right type already.
bool can_read_in_place(const Problem& problem, Arithmetic arithmetic) {
  const memory::Storage& input = problem.input.storage;
  const size_t channel_axis = problem.channel_axis();
  if (!input.is_whole() || problem.input.function || problem.stored_input != arithmetic.input ||
      !is_contiguous(input, channel_axis) || problem.taps() != 1 || problem.window[0].is_padded() ||
      problem.window[1].is_padded()) {
    return false;
  }
  const View& view = input.pieces[0].view;
  const int64_t per_word = arithmetic.elements_per_word();
  for (const Factors& factors : view.axes) {
    for (const Factor& factor : factors) {
      const bool is_innermost = &factor == &view.axes[channel_axis].back();
      if (!(is_innermost ? factor.extent.is_always_multiple_of(per_word *
                                                               (arithmetic.has_narrow_sums ? 2 : 1))
                         : factor.stride.is_always_multiple_of(per_word))) {
        return false;
      }
    }
  }
  return problem.channels().is_always_multiple_of(per_word) &&
         ((problem.groups == 1 && !problem.channels().is_open()) ||
          view.axes[channel_axis].size() == 1);
}

Staging choose_staging(const Problem& problem, const DirectChoice& choice) {
  const Arithmetic arithmetic = choice.tile.arithmetic;
  if (choice.compression) {
    // Each block of a row must lie in one piece.
    return can_read_in_place(problem, arithmetic) &&
                   problem.input.storage.pieces[0].view.axes[problem.channel_axis()].size() == 1
               ? Staging::none
               : Staging::channels_last;
  }
  if (is_planar(problem.input.storage)) {
    return Staging::planar;
  }
  return can_read_in_place(problem, arithmetic) ? Staging::none : Staging::channels_last;
}

/// A copy into a panel pays only if several tiles then pass over it.
bool can_read_weights_in_place(const Problem& problem, const Tile& tile) {
  constexpr int64_t most_tiles = 2;
  if (problem.constant_weights || !problem.weights.is_whole() ||
      problem.stored_weights != ElementType::f32 || problem.taps() != 1 ||
      !problem.outputs().is_always_multiple_of(tile.width()) ||
      (problem.rows() * problem.columns()).typical() > most_tiles * tile.rows) {
    return false;
  }
  const std::vector<Factors>& axes = problem.weights.pieces[0].view.axes;
  const Factors& outputs = axes[problem.channel_axis()];
  return outputs.size() == 1 && outputs[0].stride == 1 &&
         axes[problem.channel_axis() + 1].size() == 1;
}

/// How many words of the reduction follow each other at one stride.
Size even_stretch(const Problem& problem, const DirectChoice& choice) {
  const graph::WindowAxis& columns = problem.window[1];
  if (choice.staging == Staging::planar) {
    return problem.taps() == 1 ? channel_words(problem, choice.tile) : Size(columns.taps);
  }
  if (choice.staging == Staging::channels_last) {
    return channel_words(problem, choice.tile) * (columns.dilation == 1 ? columns.taps : 1);
  }
  const View& view = problem.input.storage.pieces[0].view;
  return std::min(problem.channels(), view.axes[problem.channel_axis()].back().extent) /
         choice.tile.arithmetic.elements_per_word();
}

int64_t largest_divisor(int64_t number, int64_t limit) {
  int64_t divisor = std::clamp<int64_t>(limit, 1, number);
  while (number % divisor != 0) {
    --divisor;
  }
  return divisor;
}

/// The chunk in use and the one being prefetched take half of the cache between them.
int64_t most_chunk_words(const Target& target, const Tile& tile) {
  return target.private_cache_bytes / 4 / (tile.width() * 4);
}

void choose_runs(const Problem& problem, const Target& target, DirectChoice& choice) {
  if (problem.channels().is_open() && problem.taps() == 1) {
    choice.run_length = even_stretch(problem, choice);
    choice.runs_per_chunk = channel_words(problem, choice.tile) / choice.run_length;
    return;
  }
  const int64_t chunk_words = most_chunk_words(target, choice.tile);
  const int64_t stretch = even_stretch(problem, choice);
  const int64_t grain =
      choice.compression ? choice.compression->layout.block : choice.tile.arithmetic.grain();
  choice.run_length = largest_divisor(stretch / grain, chunk_words / grain) * grain;
  if (choice.run_length * 8 < std::min(stretch, chunk_words)) {
    choice.run_length = stretch;
  }
  const int64_t runs = channel_words(problem, choice.tile) * problem.taps() / choice.run_length;
  const int64_t chunks = divide_up(runs, max(1, chunk_words / choice.run_length));
  choice.runs_per_chunk = divide_up(runs, std::min(chunks, most_chunks));
}

} // namespace

Arithmetic choose_arithmetic(const Problem& problem, const Settings& settings) {
  using enum ElementType;
  const Target& target = settings.target;
  if (!problem.is_integer()) {
    // Each input must take part in enough products to repay its conversion.
    const bool pays = problem.channels().nominal() > 1 &&
                      problem.outputs().nominal() * problem.taps() > target.lanes;
    return settings.bf16 && problem.constant_weights && !problem.compressed && pays
               ? Arithmetic{bf16, bf16}
               : Arithmetic{};
  }
  if (problem.weights.type.element == i8 && target.has_byte_dot()) {
    return {target.architecture == Architecture::x86_64 ? u8 : i8, i8};
  }
  return suits_narrow_sums(problem, target) ? narrow_arithmetic : Arithmetic{i16, i16};
}

Size channel_words(const Problem& problem, const Tile& tile) {
  return divide_up(problem.channels(), tile.arithmetic.elements_per_word());
}

int64_t staged_zero_point(const Problem& problem, const Tile& tile) {
  const ElementType given = problem.input.element_after();
  const ElementType staged = tile.arithmetic.input;
  if (size_of(staged) != 1 || given == staged) {
    return problem.input_zero_point;
  }
  return problem.input_zero_point + (staged == ElementType::u8 ? 128 : -128);
}

int64_t patch_extent(const graph::WindowAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + axis.span();
}

DirectChoice choose_direct_tile(const Problem& problem, const Settings& settings,
                                Arithmetic arithmetic) {
  const int64_t rows = settings.tiled_extent(problem.rows() * problem.columns());
  const int64_t outputs = problem.outputs().typical();
  const int64_t steps =
      divide_up(problem.channels().nominal(), arithmetic.elements_per_word()) * problem.taps();
  // Other weights can be read in place only by a tile that divides them, however few the steps.
  DirectChoice choice{
      problem.constant_weights
          ? choose_tile(settings.target, rows, outputs, most_tile_rows, arithmetic, steps)
          : choose_tile(settings.target, rows, outputs, most_tile_rows, arithmetic)};
  choice.compression = choose_compression(problem, settings, choice.tile);
  choice.staging = choose_staging(problem, choice);
  choice.reads_weights_in_place = can_read_weights_in_place(problem, choice.tile);
  // Such weights stream best in long rows, and no packing ties the tile to its width.
  while (choice.reads_weights_in_place && choice.tile.rows == 1 &&
         4 * choice.tile.vectors <= settings.target.registers &&
         problem.outputs().is_always_multiple_of(2 * choice.tile.width()) &&
         problem.outputs() / (2 * choice.tile.width()) >= settings.threads) {
    choice.tile.vectors *= 2;
  }
  choose_runs(problem, settings.target, choice);
  return choice;
}

DirectChoice choose_direct(const Problem& problem, const Settings& settings,
                           Arithmetic arithmetic) {
  DirectChoice choice = choose_direct_tile(problem, settings, arithmetic);
  choose_tasks(problem, settings, choice);
  return choice;
}

std::optional<DirectChoice> choose_for_small_weights(const Problem& problem,
                                                     const Settings& settings) {
  using enum ElementType;
  if (settings.target.architecture != Architecture::x86_64 || !can_take_narrow_sums(problem) ||
      choose_arithmetic(problem, settings).input != i16) {
    return std::nullopt;
  }
  DirectChoice choice = choose_direct(problem, settings, narrow_arithmetic);
  choice.has_small_weights = true;
  return choice;
}

std::optional<DirectChoice> choose_paired(const Problem& problem, const Settings& settings) {
  constexpr int64_t many_rows = 1 << 16;
  if (!settings.paired_products || !problem.constant_weights || problem.compressed ||
      problem.exact_sum || problem.groups != 1 || problem.stored_weights != ElementType::f32 ||
      !choose_arithmetic(problem, settings).is_f32() || problem.summation().is_long() ||
      problem.window[1].dilation != 1) {
    return std::nullopt;
  }
  // All plans of a model must agree, or its weights would be packed twice.
  const Size pixels = problem.rows() * problem.columns();
  const int64_t rows = settings.has_open_model ? many_rows : pixels.nominal();
  const int64_t steps = problem.channels() * problem.taps();
  const int64_t outputs = problem.outputs();
  if (!should_pair(settings.target, rows, steps, outputs, most_tile_rows)) {
    return std::nullopt;
  }

  DirectChoice choice{choose_tile(settings.target, settings.tiled_extent(pixels), outputs,
                                  most_tile_rows, paired_arithmetic)};
  choice.staging = choose_staging(problem, choice);
  // Runs of one word would be gathered a word at a time.
  if (choice.staging == Staging::planar && problem.taps() == 1) {
    return std::nullopt;
  }
  choice.gathered_run = even_stretch(problem, choice);
  const int64_t chunks = divide_up(steps, most_chunk_words(settings.target, choice.tile));
  choice.run_length = round_up(divide_up(steps, chunks), paired_steps);
  choose_tasks(problem, settings, choice);
  return choice;
}

std::optional<DirectChoice> choose_thin(const Problem& problem, const Settings& settings) {
  const Target& target = settings.target;
  const Size outputs = problem.outputs();
  // From planes to planes it also spares transposing the sums, which few terms would not repay.
  constexpr int64_t most_planar_terms = 256;
  const bool stays_planar =
      is_planar(problem.output.storage) &&
      !is_contiguous(problem.input.storage, problem.channel_axis()) && problem.groups == 1 &&
      !settings.bf16 && problem.channels().nominal() <= most_planar_terms && problem.taps() == 1;
  if (!problem.constant_weights || problem.is_integer() || problem.compressed ||
      (outputs > target.lanes / 4 + 1 && !stays_planar) || problem.window[1].stride != 1 ||
      problem.columns().typical() < target.lanes) {
    return std::nullopt;
  }
  const int64_t rows = divide_up(outputs, divide_up(outputs, (target.registers - 3) / 2));
  DirectChoice choice{{static_cast<int>(rows), outputs == 1 ? 4 : 2, target.lanes},
                      Staging::planar};
  const int64_t most_pixels =
      std::min<int64_t>(4 * most_task_pixels, target.private_cache_bytes / 16 / problem.channels());
  // Several rows at once, if that spares staging the same ones again.
  const Extents extents(problem, choice.tile);
  const int64_t wanted_rows = std::min(extents.rows, 4 * problem.window[0].span() - 3);
  const int64_t column_tiles = divide_up(extents.columns, choice.tile.width());
  choice.column_parts = divide_up(
      column_tiles, std::max<int64_t>(1, most_pixels / wanted_rows / choice.tile.width()));
  choice.block_columns = divide_up(column_tiles, choice.column_parts) * choice.tile.width();
  choice.row_parts =
      divide_up(extents.rows, std::max<int64_t>(1, most_pixels / choice.block_columns));
  choice.block_rows = divide_up(extents.rows, choice.row_parts);
  spread_tasks(problem, settings, choice.tile.width(), choice);
  return choice;
}

} // namespace sennit::cpu
