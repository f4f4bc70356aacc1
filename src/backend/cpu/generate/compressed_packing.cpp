#include "backend/cpu/generate/compressed_packing.hpp"

#include "backend/common/weight_reader.hpp"

#include <bit>
#include <cstring>

namespace sennit::cpu {
namespace {

class Packer {
public:
  Packer(const Weights& weights, const Compression& compression, int64_t width)
      : codes_(weights.constant), parameters_(weights.parameters), compression_(compression),
        width_(width), bits_(bits_of(compression.code)),
        element_bytes_(static_cast<int64_t>(size_of(codes_.storage.element()))) {
    per_element_.at(compression.packed_axis) = 8 * element_bytes_ / bits_;
    outputs_ = codes_.view.extent(0) * per_element_[0];
    blocks_ = codes_.view.extent(1) * per_element_[1] / compression.block;
    for (int64_t i = 0; i < compression.codes_per_word(); ++i) {
      signs_ |= static_cast<uint32_t>(compression.bias() << (i * bits_));
    }
  }

  int64_t panels() const { return divide_up(outputs_, width_); }
  int64_t panel_words() const { return blocks_ * compression_.rows() * width_; }

  void operator()(std::byte* packed, int64_t panel) const {
    auto* words = reinterpret_cast<uint32_t*>(packed) + panel * panel_words();
    const int64_t first = panel * width_;
    const int64_t count = std::min(width_, outputs_ - first);
    std::vector<int64_t> columns(codes_.view.extent(1));
    for (int64_t i = 0; i < std::ssize(columns); ++i) {
      columns[i] = codes_.view.displacement(1, i) * element_bytes_;
    }
    for (int64_t i = 0; i < count; ++i) {
      pack_codes(first + i, columns, words + i);
    }
    std::vector<float> values(count);
    for (int64_t which = 0; which < std::ssize(parameters_); ++which) {
      const backend::WeightReader reader(parameters_[which], first, count);
      const auto bias = static_cast<float>(which == 0 ? 0 : compression_.bias());
      for (int64_t block = 0; block < blocks_; ++block) {
        reader.read(block, 0, 0, values.data());
        std::ranges::transform(
            values,
            words + (block * compression_.rows() + compression_.code_rows() + which) * width_,
            [&](float value) { return std::bit_cast<uint32_t>(value + bias); });
      }
    }
  }

private:
  /// `columns` are the offsets of a row's elements.
  void pack_codes(int64_t output, const std::vector<int64_t>& columns, uint32_t* words) const {
    const View& view = codes_.view;
    const int64_t start = view.offset + view.displacement(0, output / per_element_[0]);
    const std::byte* row = codes_.storage.data() + start * element_bytes_;
    const bool is_in_order = per_element_[0] == 1 && view.axes[1].size() == 1 && view.step(1) == 1;
    const int64_t code_rows = compression_.code_rows();
    const int64_t rows = compression_.rows();
    const int64_t per_word = compression_.codes_per_word();
    for (int64_t block = 0, index = 0; block < blocks_; ++block) {
      for (int64_t i = 0; i < code_rows; ++i, ++index) {
        uint32_t word = 0;
        if (is_in_order) {
          std::memcpy(&word, row + index * 4, 4);
        } else {
          word = assemble(row, output % per_element_[0], columns, index * per_word);
        }
        words[(block * rows + i) * width_] = word ^ signs_;
      }
    }
  }

  /// The word whose first code is at `step`. Rows that share their bytes differ in `field`.
  uint32_t assemble(const std::byte* row, int64_t field, const std::vector<int64_t>& columns,
                    int64_t step) const {
    uint32_t word = 0;
    for (int64_t i = 0; i * bits_ < 32; ++i) {
      uint32_t element = 0;
      std::memcpy(&element, row + columns[(step + i) / per_element_[1]], element_bytes_);
      const uint32_t code = element >> shift_of(compression_.code, field + i % per_element_[1]);
      word |= (code & (UINT32_MAX >> (32 - bits_))) << shift_of(compression_.code, i);
    }
    return word;
  }

  graph::Constant codes_;
  std::vector<graph::Constant> parameters_;
  Compression compression_;
  int64_t width_;
  int64_t bits_;
  int64_t element_bytes_;
  /// By axis, how many codes share an element.
  std::array<int64_t, 2> per_element_{1, 1};
  int64_t outputs_;
  int64_t blocks_;
  /// Flipping these bits of a word adds the bias to its codes.
  uint32_t signs_ = 0;
};

} // namespace

Packing pack_compressed(const Weights& weights, const Compression& compression, int64_t width) {
  const Packer packer(weights, compression, width);
  std::vector<Tensor> sources{weights.constant.storage};
  std::ranges::transform(weights.parameters, std::back_inserter(sources),
                         &graph::Constant::storage);
  const Digest key = digest_of(weights.constant, weights.parameters, "compressed", compression.code,
                               compression.packed_axis, compression.block, width);
  return {key, sources,
          static_cast<size_t>(checked_multiply(packer.panels() * 4, packer.panel_words())),
          packer.panels(), packer};
}

} // namespace sennit::cpu
