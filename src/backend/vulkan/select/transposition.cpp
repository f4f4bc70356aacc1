#include "backend/vulkan/select/transposition.hpp"

namespace sennit::vulkan {

std::optional<size_t> choose_transposition(const memory::Storage& source,
                                           const memory::Storage& destination,
                                           const Target& target) {
  const auto lies_along = [](const memory::Storage& storage, size_t axis) {
    return !storage.pieces.empty() && is_contiguous(storage, axis) &&
           storage.shape()[axis].typical() >= 16;
  };
  const size_t last = source.rank() - 1;
  if (target.is_cpu || !lies_along(destination, last) || source.pieces.empty() ||
      is_contiguous(source, last) || source.pieces[0].view.step(last) == 0) {
    return std::nullopt;
  }
  for (size_t axis = 0; axis < last; ++axis) {
    if (lies_along(source, axis)) {
      return axis;
    }
  }
  return std::nullopt;
}

} // namespace sennit::vulkan
