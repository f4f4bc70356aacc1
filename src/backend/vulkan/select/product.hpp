// Chooses among the kernels of a convolution or a matrix product.
#pragma once

#include "backend/vulkan/select/direct.hpp"
#include "backend/vulkan/select/tiled.hpp"

#include <variant>

namespace sennit::vulkan {

/// How many a product has at the most, which are worth timing.
inline constexpr size_t most_candidates = 4;

struct ProductChoice {
  std::variant<CooperativeChoice, TiledChoice, DirectChoice> kernel;
  /// Equal for products that have the same candidates, and run alike with each.
  Digest key;
};

ProductChoice choose_product(const Problem& problem, const Settings& settings);

} // namespace sennit::vulkan
