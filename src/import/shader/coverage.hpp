// Proves that a shader writes all of a buffer, which then need not be cleared beforehand.
#pragma once

#include "import/shader/ranges.hpp"

#include <set>

namespace sennit::import::shader {

/// A range of global invocation ids along x, y and z.
using Box = std::array<Range, 3>;

/// A store by which invocation `id` writes `size` bytes at `offset + strides . id`.
struct Stripe {
  size_t resource = 0;
  std::array<int64_t, 3> strides{};
  int64_t offset = 0;
  int64_t size = 0;

  auto operator<=>(const Stripe&) const = default;
};

using Stripes = std::set<Stripe>;

/// Fails unless `index`, which counts elements of `size` bytes, is affine in `global_id`.
std::optional<Stripe> find_stripe(size_t resource, Expr index, int64_t size,
                                  const Exprs& global_id);

/// Whether the resource has no byte left unwritten if each invocation in `box` makes `stripes`.
bool covers(const Stripes& stripes, const Box& box, size_t resource, int64_t bytes);

} // namespace sennit::import::shader
