#include "backend/common/code_layout.hpp"

#include "backend/common/weight_reader.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace sennit::backend {

CodeLayout CodeLayout::of(const Problem& problem) {
  const graph::CompressedProduct& product = *problem.compressed;
  CodeLayout layout{product.code, product.packed_axis, product.block, true,
                    problem.parameters.size() > 1};
  layout.zero_point = product.zero_point + layout.bias();
  return layout;
}

Expr CodeLayout::expand(Expr bits, Expr scale, Expr own_zero_point) const {
  using enum graph::Code;
  const int64_t width = bits_of(code);
  Expr weight = decode(bits, !is_signed(code) ? code : width == 2 ? u2 : width == 4 ? u4 : u8);
  if (own_zero_point) {
    weight = weight - own_zero_point;
  } else if (zero_point != 0) {
    weight = weight - zero_point;
  }
  return scale ? weight * scale : weight;
}

CodePacker::CodePacker(graph::Constant codes, std::vector<graph::Constant> parameters,
                       const CodeLayout& layout, int64_t width)
    : codes_(std::move(codes)), parameters_(std::move(parameters)), layout_(layout), width_(width),
      bits_(bits_of(layout.code)),
      element_bytes_(static_cast<int64_t>(size_of(codes_.storage.element()))) {
  per_element_.at(layout.packed_axis) = 8 * element_bytes_ / bits_;
  outputs_ = codes_.view.extent(0) * per_element_[0];
  blocks_ = codes_.view.extent(1) * per_element_[1] / layout.block;
  for (int64_t i = 0; i < layout.codes_per_word(); ++i) {
    signs_ |= static_cast<uint32_t>(layout.bias() << (i * bits_));
  }
}

void CodePacker::operator()(std::byte* packed, int64_t panel) const {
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
    const WeightReader reader(parameters_[which], first, count);
    const auto bias = static_cast<float>(which == 0 ? 0 : layout_.bias());
    for (int64_t block = 0; block < blocks_; ++block) {
      reader.read(block, 0, 0, values.data());
      std::ranges::transform(
          values, words + (block * layout_.rows() + layout_.code_rows() + which) * width_,
          [&](float value) { return std::bit_cast<uint32_t>(value + bias); });
    }
  }
}

void CodePacker::pack_codes(int64_t output, const std::vector<int64_t>& columns,
                            uint32_t* words) const {
  const View& view = codes_.view;
  const int64_t start = view.offset + view.displacement(0, output / per_element_[0]);
  const std::byte* row = codes_.storage.data() + start * element_bytes_;
  const bool is_in_order = per_element_[0] == 1 && view.axes[1].size() == 1 && view.step(1) == 1;
  const int64_t code_rows = layout_.code_rows();
  const int64_t rows = layout_.rows();
  const int64_t per_word = layout_.codes_per_word();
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

uint32_t CodePacker::assemble(const std::byte* row, int64_t field,
                              const std::vector<int64_t>& columns, int64_t step) const {
  uint32_t word = 0;
  for (int64_t i = 0; i * bits_ < 32; ++i) {
    uint32_t element = 0;
    std::memcpy(&element, row + columns[(step + i) / per_element_[1]], element_bytes_);
    const uint32_t code = element >> shift_of(layout_.code, field + i % per_element_[1]);
    word |= (code & (UINT32_MAX >> (32 - bits_))) << shift_of(layout_.code, i);
  }
  return word;
}

} // namespace sennit::backend
