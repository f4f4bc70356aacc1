#include "backend/cpu/generate/packing.hpp"

#include "backend/common/weight_reader.hpp"
#include "base/error.hpp"

#include <array>
#include <cstring>

namespace sennit::cpu {
namespace {

using backend::WeightReader;

template <typename Convert>
void write_to_words(std::span<const float> values, std::byte* first, Convert convert) {
  for (size_t i = 0; i < values.size(); ++i) {
    const auto element = convert(values[i]);
    std::memcpy(first + i * 4, &element, sizeof element);
  }
}

/// One element into each of a row of words.
void write_weights(ElementType element, std::span<const float> values, std::byte* first) {
  if (element == ElementType::f32) {
    std::memcpy(first, values.data(), values.size() * 4);
  } else if (element == ElementType::bf16) {
    write_to_words(values, first, float_to_bf16);
  } else if (element == ElementType::i16) {
    write_to_words(values, first, [](float value) { return static_cast<std::int16_t>(value); });
  } else {
    write_to_words(values, first, [](float value) { return static_cast<std::int8_t>(value); });
  }
}

struct DirectPacker {
  graph::Constant weights;
  Tile tile;
  bool is_planar;
  int64_t outputs;
  int64_t panels;
  int64_t words;
  int64_t least_steps;

  int64_t taps() const { return weights.view.extent(2) * weights.view.extent(3); }
  int64_t panel_words() const { return std::max(words * taps(), least_steps) * tile.width(); }

  void operator()(std::byte* packed, int64_t part) const {
    const int64_t first = part % panels * tile.width();
    const int64_t count = std::min(tile.width(), outputs - first);
    const WeightReader reader(weights, part / panels * outputs + first, count);
    const int64_t columns = weights.view.extent(3);
    const int64_t per_word = tile.arithmetic.elements_per_word();
    const int64_t channels = weights.view.extent(1);
    const int64_t tap_count = taps();
    std::byte* const panel = packed + part * panel_words() * 4;
    std::vector<float> values(count);
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t tap = 0; tap < tap_count; ++tap) {
        reader.read(channel, tap / columns, tap % columns, values.data());
        const int64_t step =
            is_planar ? channel / per_word * tap_count + tap : tap * words + channel / per_word;
        std::byte* row = panel + step * tile.width() * 4;
        write_weights(tile.arithmetic.weight, values, row + channel % per_word * (4 / per_word));
      }
    }
  }
};

struct WinogradPacker {
  /// Fixed, so that the compiler keeps the sums in vector registers.
  static constexpr int64_t block = 16;

  graph::Constant weights;
  Matrix rows;
  Matrix columns;
  Tile tile;

  /// `out[i]` is the sum over k of `factors[k] * in[k * out.size() + i]`.
  static void combine(const std::vector<double>& factors, const std::vector<float>& in,
                      std::vector<float>& out) {
    for (size_t start = 0; start < out.size(); start += block) {
      std::array<float, block> sums{};
      for (size_t k = 0; k < factors.size(); ++k) {
        const auto factor = static_cast<float>(factors[k]);
#pragma GCC unroll 16
        for (int64_t i = 0; i < block; ++i) {
          sums[i] += factor * in[k * out.size() + start + i];
        }
      }
      std::memcpy(&out[start], sums.data(), sizeof sums);
    }
  }

  void operator()(std::byte* packed, int64_t panel) const {
    const Shape shape = weights.view.shape();
    const int64_t width = tile.width();
    const int64_t per_word = tile.arithmetic.elements_per_word();
    const int64_t position_bytes = divide_up(shape[1], per_word) * width * 4;
    packed += panel * std::ssize(rows) * std::ssize(columns) * position_bytes;

    const WeightReader reader(weights, panel * width, std::min(width, shape[0] - panel * width));
    std::vector<float> transformed(round_up(width, block));
    std::vector<float> halfway(shape[3] * transformed.size());
    std::vector<float> filter(shape[2] * halfway.size());
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      for (int64_t tap = 0; tap < shape[2] * shape[3]; ++tap) {
        reader.read(channel, tap / shape[3], tap % shape[3], &filter[tap * transformed.size()]);
      }
      std::byte* out =
          packed + channel / per_word * width * 4 + channel % per_word * (4 / per_word);
      for (const std::vector<double>& row : rows) {
        combine(row, filter, halfway);
        for (const std::vector<double>& column : columns) {
          combine(column, halfway, transformed);
          write_weights(tile.arithmetic.weight, std::span(transformed).first(width), out);
          out += position_bytes;
        }
      }
    }
  }
};

/// Each panel has room for `least_steps`.
Packing pack_panels(const graph::Constant& weights, int64_t groups, const Tile& tile,
                    Staging staging, int64_t least_steps) {
  const int64_t outputs = weights.view.extent(0) / groups;
  const int64_t per_word = tile.arithmetic.elements_per_word();
  const DirectPacker packer{weights,
                            tile,
                            staging == Staging::planar,
                            outputs,
                            divide_up(outputs, tile.width()),
                            divide_up(weights.view.extent(1), per_word),
                            least_steps};
  const Digest key = digest_of(weights, "direct", groups, tile.width(), tile.arithmetic.weight,
                               packer.is_planar && packer.taps() > 1, packer.panel_words());
  const int64_t parts = groups * packer.panels;
  return {key,
          {weights.storage},
          static_cast<size_t>(checked_multiply(parts * 4, packer.panel_words())),
          parts,
          packer};
}

Packing pack_winograd(const graph::Constant& weights, const WinogradChoice& choice) {
  const int64_t width = choice.tile.width();
  const int64_t panels = divide_up(weights.view.extent(0), width);
  const Arithmetic& arithmetic = choice.tile.arithmetic;
  const Digest key =
      digest_of(weights, "winograd", width, arithmetic.weight, choice.rows, choice.columns);
  const auto bytes = static_cast<size_t>(
      checked_multiply(panels * width * 4 * choice.positions(),
                       divide_up(weights.view.extent(1), arithmetic.elements_per_word())));
  return {key,
          {weights.storage},
          bytes,
          panels,
          WinogradPacker{weights, choice.rows.filter, choice.columns.filter, choice.tile}};
}

} // namespace

Packing pack_direct(const graph::Constant& weights, int64_t groups, const Tile& tile,
                    Staging staging) {
  return pack_panels(weights, groups, tile, staging, 0);
}

Packing pack_corrections(const graph::Constant& weights, int64_t groups, const Tile& tile,
                         int64_t zero_point) {
  const Shape shape = weights.view.shape();
  const int64_t outputs = shape[0] / groups;
  const int64_t padded = round_up(outputs, tile.width());
  const auto fill = [=](std::byte* packed, int64_t group) {
    const WeightReader reader(weights, group * outputs, outputs);
    auto* corrections = reinterpret_cast<uint32_t*>(packed) + group * padded;
    std::vector<float> values(outputs);
    const int64_t steps = zero_point == 0 ? 0 : shape[1] * shape[2] * shape[3];
    for (int64_t step = 0; step < steps; ++step) {
      reader.read(step / shape[3] / shape[2], step / shape[3] % shape[2], step % shape[3],
                  values.data());
      for (int64_t i = 0; i < outputs; ++i) {
        // It wraps around as the sums do.
        corrections[i] -= static_cast<uint32_t>(static_cast<int64_t>(values[i]) * zero_point);
      }
    }
  };
  const Digest key = digest_of(weights, "corrections", groups, padded, zero_point);
  return {key, {weights.storage}, static_cast<size_t>(groups * padded * 4), groups, fill};
}

PairedLayout paired_layout(const Shape& weights, const DirectChoice& choice) {
  const int64_t terms = weights[1] * weights[2] * weights[3];
  const int64_t width = choice.tile.width();
  return {divide_up(weights[0], width), terms, round_up(terms, int64_t{choice.run_length}), width};
}

PairedLayout paired_layout(const Shape& weights, const WinogradChoice& choice) {
  const int64_t width = choice.tile.width();
  return {divide_up(weights[0], width) * choice.positions(), weights[1], weights[1], width, false};
}

Packing pack_fast(const Weights& weights, const Algorithm& algorithm) {
  const Shape shape = weights.constant.view.shape();
  if (const auto* winograd = std::get_if<WinogradChoice>(&algorithm)) {
    const Packing plain = pack_winograd(weights.constant, *winograd);
    return winograd->tile.arithmetic.is_paired
               ? pack_paired(plain, paired_layout(shape, *winograd), weights, std::identity{})
               : plain;
  }
  const auto& choice = std::get<DirectChoice>(algorithm);
  const PairedLayout layout = paired_layout(shape, choice);
  const auto channel_of = [&](int64_t step) {
    return choice.staging == Staging::planar ? step / (shape[2] * shape[3]) : step % shape[1];
  };
  return pack_paired(pack_panels(weights.constant, 1, choice.tile, choice.staging, layout.steps),
                     layout, weights, channel_of);
}

} // namespace sennit::cpu
