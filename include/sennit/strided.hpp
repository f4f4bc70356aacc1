// Tensors from memory that is not row-major.
#pragma once

#include <sennit/tensor.hpp>

namespace sennit {

/// The caller's memory, with `data` and `byte_strides` as `copy_strided` takes them.
struct StridedTensor {
  TensorType type;
  const void* data = nullptr;
  std::vector<std::int64_t> byte_strides;
};

/// Gathers elements into a new tensor, as for a graph constant with padded rows. `data` is the
/// first element, and `byte_strides` has the distance between neighbours along each axis. These
/// may be zero or negative, and need no alignment. An empty list stands for row-major order.
SENNIT_API Tensor copy_strided(const TensorType& type, const void* data,
                               const std::vector<std::int64_t>& byte_strides);

} // namespace sennit
