// Tensors from the bare elements that follow a file's header.
#pragma once

#include "io/bytes.hpp"

#include <sennit/tensor.hpp>

namespace sennit::io {

/// Copies `data`, which must be exactly as long as `type` says. The length is checked first, so a
/// header cannot ask for more memory than its file fills.
Tensor copy_raw_tensor(const TensorType& type, Bytes data, ByteOrder order = ByteOrder::little);

} // namespace sennit::io
