#include "cpu/generate/packing.hpp"

#include "base/error.hpp"
#include "codegen/weight_reader.hpp"

#include <array>
#include <cstring>

namespace sennit::cpu {
namespace {

using codegen::WeightReader;

template <typename Convert>
void write_to_words(const std::vector<float>& values, std::byte* first, Convert convert) {
  for (size_t i = 0; i < values.size(); ++i) {
    const auto element = convert(values[i]);
    std::memcpy(first + i * 4, &element, sizeof element);
  }
}

/// One element into each of a row of words.
void write_weights(ElementType element, const std::vector<float>& values, std::byte* first) {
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

  int64_t taps() const { return weights.view.extent(2) * weights.view.extent(3); }
  int64_t panel_words() const { return words * taps() * tile.width(); }

  void operator()(std::byte* packed, int64_t part) const {
    const int64_t first = part % panels * tile.width();
    const int64_t count = std::min(tile.width(), outputs - first);
    const WeightReader reader(weights, part / panels * outputs + first, count);
    const int64_t columns = weights.view.extent(3);
    const int64_t per_word = tile.arithmetic.elements_per_word();
    std::vector<float> values(count);
    for (int64_t channel = 0; channel < weights.view.extent(1); ++channel) {
      for (int64_t tap = 0; tap < taps(); ++tap) {
        reader.read(channel, tap / columns, tap % columns, values.data());
        const int64_t step =
            is_planar ? channel / per_word * taps() + tap : tap * words + channel / per_word;
        std::byte* row = packed + (part * panel_words() + step * tile.width()) * 4;
        write_weights(tile.arithmetic.weight, values, row + channel % per_word * (4 / per_word));
      }
    }
  }
};

struct WinogradPacker {
  /// Fixed, so that the compiler vectorizes the loops over it.
  static constexpr int64_t block = 4;

  graph::Constant weights;
  Matrix rows;
  Matrix columns;
  int64_t width;

  /// `out[i * out_stride]` is the sum over k of `matrix[i][k] * in[k * in_stride]`, all `width`
  /// wide.
  void transform(const Matrix& matrix, const float* in, int64_t in_stride, float* out,
                 int64_t out_stride) const {
    for (const std::vector<double>& row : matrix) {
      for (int64_t start = 0; start < width; start += block) {
        std::array<float, block> sums{};
        for (size_t k = 0; k < row.size(); ++k) {
          const auto factor = static_cast<float>(row[k]);
          for (int64_t i = 0; i < block; ++i) {
            sums[i] += factor * in[k * in_stride + start + i];
          }
        }
        std::memcpy(out + start, sums.data(), sizeof sums);
      }
      out += out_stride;
    }
  }

  void operator()(std::byte* packed, int64_t panel) const {
    const Shape shape = weights.view.shape();
    const WeightReader reader(weights, panel * width, std::min(width, shape[0] - panel * width));
    const int64_t position_stride = shape[1] * width;
    const int64_t row_stride = std::ssize(columns) * position_stride;
    float* out = reinterpret_cast<float*>(packed) + panel * std::ssize(rows) * row_stride;
    std::vector<float> filter(shape[2] * shape[3] * width);
    std::vector<float> halfway(rows.size() * shape[3] * width);
    const int64_t line = shape[3] * width;
    for (int64_t channel = 0; channel < shape[1]; ++channel, out += width) {
      for (int64_t tap = 0; tap < shape[2] * shape[3]; ++tap) {
        reader.read(channel, tap / shape[3], tap % shape[3], &filter[tap * width]);
      }
      for (int64_t column = 0; column < shape[3]; ++column) {
        transform(rows, &filter[column * width], line, &halfway[column * width], line);
      }
      for (int64_t row = 0; row < std::ssize(rows); ++row) {
        transform(columns, &halfway[row * line], width, out + row * row_stride, position_stride);
      }
    }
  }
};

/// A `Packing::repeat` that calls `pack` with the same view and the same further arguments.
template <typename Pack, typename... Arguments>
auto repeating(Pack* pack, const graph::Constant& weights, const Arguments&... arguments) {
  return [=, view = weights.view](const Tensor& other, const Digest& identity) {
    return pack({other, view, identity}, arguments...);
  };
}

} // namespace

Packing pack_direct(const graph::Constant& weights, int64_t groups, const Tile& tile,
                    Staging staging) {
  const int64_t outputs = weights.view.extent(0) / groups;
  const int64_t per_word = tile.arithmetic.elements_per_word();
  DirectPacker packer{weights,
                      tile,
                      staging == Staging::planar,
                      outputs,
                      divide_up(outputs, tile.width()),
                      divide_up(weights.view.extent(1), per_word)};
  const Digest key =
      Digest::of(text(weights.key().hex(), " direct ", groups, ' ', tile.width(), ' ',
                      tile.arithmetic.weight, ' ', packer.is_planar && packer.taps() > 1));
  const int64_t parts = groups * packer.panels;
  return {key,
          weights.storage,
          static_cast<size_t>(checked_multiply(parts * 4, packer.panel_words())),
          parts,
          packer,
          repeating(pack_direct, weights, groups, tile, staging)};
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
    for (int64_t step = 0; step < shape[1] * shape[2] * shape[3]; ++step) {
      reader.read(step / shape[3] / shape[2], step / shape[3] % shape[2], step % shape[3],
                  values.data());
      for (int64_t i = 0; i < outputs; ++i) {
        // It wraps around as the sums do.
        corrections[i] -= static_cast<uint32_t>(static_cast<int64_t>(values[i]) * zero_point);
      }
    }
  };
  const Digest key =
      Digest::of(text(weights.key().hex(), " corrections ", groups, ' ', padded, ' ', zero_point));
  return {key,
          weights.storage,
          static_cast<size_t>(groups * padded * 4),
          groups,
          fill,
          repeating(pack_corrections, weights, groups, tile, zero_point)};
}

Packing pack_winograd(const graph::Constant& weights, const WinogradChoice& choice) {
  const int64_t width = choice.tile.width();
  const int64_t panels = divide_up(weights.view.extent(0), width);
  const Digest key = Digest::of(text(weights.key().hex(), " winograd ", width, ' ',
                                     choice.rows.outputs(), ' ', choice.rows.size(), ' ',
                                     choice.columns.outputs(), ' ', choice.columns.size()));
  const auto bytes = static_cast<size_t>(
      checked_multiply(panels * width * 4 * choice.positions(), weights.view.extent(1)));
  Matrix rows = choice.rows.filter;
  for (std::vector<double>& row : rows) {
    for (double& factor : row) {
      factor /= winograd_headroom;
    }
  }
  return {key,
          weights.storage,
          bytes,
          panels,
          WinogradPacker{weights, rows, choice.columns.filter, width},
          repeating(pack_winograd, weights, choice)};
}

} // namespace sennit::cpu
