#include "backend/vulkan/generate/packing.hpp"

#include "backend/common/weight_reader.hpp"
#include "base/hasher.hpp"
#include "base/text.hpp"

#include <cstring>

namespace sennit::vulkan {
namespace {

struct Packer {
  graph::Constant weights;
  int64_t groups;
  /// As `PanelShape`, for good.
  struct {
    int64_t width;
    int64_t rows_per_tap;
    int64_t rows;
  } panel;
  Arithmetic arithmetic;

  int64_t outputs() const { return weights.view.extent(0) / groups; }
  int64_t row_bytes() const { return panel.width * size_of(arithmetic.packed_word()); }

  void operator()(std::byte* packed) const {
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t first = 0; first < outputs(); first += panel.width) {
        fill_panel(packed, group * outputs() + first, std::min(panel.width, outputs() - first));
        packed += panel.rows * row_bytes();
      }
    }
  }

  void fill_panel(std::byte* packed, int64_t first, int64_t count) const {
    const backend::WeightReader reader(weights, first, count);
    const Shape shape = weights.view.shape();
    const int64_t depth = arithmetic.depth();
    std::vector<float> values(count);
    std::vector<uint32_t> corrections(count);
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      for (int64_t tap = 0; tap < shape[2] * shape[3]; ++tap) {
        reader.read(channel, tap / shape[3], tap % shape[3], values.data());
        std::byte* row = packed + (tap * panel.rows_per_tap + channel / depth) * row_bytes();
        write_row(values, row + channel % depth);
        for (int64_t i = 0; arithmetic.has_dot && i < count; ++i) {
          // It wraps around as the sums do.
          corrections[i] -= static_cast<int64_t>(values[i]) * arithmetic.zero_point;
        }
      }
    }
    if (arithmetic.has_dot) {
      std::memcpy(packed + (panel.rows - 1) * row_bytes(), corrections.data(), count * 4);
    }
  }

  void write_row(const std::vector<float>& values, std::byte* row) const {
    if (arithmetic.weight == ElementType::f32) {
      std::memcpy(row, values.data(), values.size() * sizeof(float));
      return;
    }
    for (size_t i = 0; i < values.size(); ++i) {
      Scalar::from_double(arithmetic.weight, values[i]).store(row, i * arithmetic.depth());
    }
  }
};

} // namespace

DeviceConstant pack_weights(const graph::Constant& weights, int64_t groups, const PanelShape& panel,
                            const Arithmetic& arithmetic) {
  const Packer packer{weights, groups, {panel.width, panel.rows_per_tap, panel.rows}, arithmetic};
  const Digest key = Digest::of(text(weights.key().hex(), " vulkan ", groups, ' ', panel.width, ' ',
                                     panel.rows_per_tap, ' ', panel.rows, ' ', arithmetic.weight,
                                     arithmetic.has_dot ? text(' ', arithmetic.zero_point) : ""));
  const int64_t panels = groups * divide_up(packer.outputs(), panel.width);
  return {key,
          static_cast<size_t>(checked_multiply(panels * packer.panel.rows, packer.row_bytes())),
          packer};
}

DeviceConstant pack_codes(const graph::Constant& codes,
                          const std::vector<graph::Constant>& parameters, const CodeLayout& layout,
                          int64_t width) {
  const CodePacker packer(codes, parameters, layout, width);
  return {digest_of(codes, parameters, "vulkan", layout, width),
          static_cast<size_t>(checked_multiply(packer.panels() * 4, packer.panel_words())),
          [packer](std::byte* packed) {
            for (int64_t panel = 0; panel < packer.panels(); ++panel) {
              packer(packed, panel);
            }
          }};
}

} // namespace sennit::vulkan
