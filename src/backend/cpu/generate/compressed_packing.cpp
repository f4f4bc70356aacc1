#include "backend/cpu/generate/compressed_packing.hpp"

#include <algorithm>

namespace sennit::cpu {

Packing pack_compressed(const Weights& weights, const Compression& compression, int64_t width) {
  const backend::CodePacker packer(weights.constant, weights.parameters, compression.layout, width);
  std::vector<Tensor> sources{weights.constant.storage};
  std::ranges::transform(weights.parameters, std::back_inserter(sources),
                         &graph::Constant::storage);
  const Digest key =
      digest_of(weights.constant, weights.parameters, "compressed", compression.layout.code,
                compression.layout.packed_axis, compression.layout.block, width);
  return {key, sources,
          static_cast<size_t>(checked_multiply(packer.panels() * 4, packer.panel_words())),
          packer.panels(), packer};
}

} // namespace sennit::cpu
