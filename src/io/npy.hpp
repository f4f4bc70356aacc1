// NumPy's .npy files.
#pragma once

#include "io/bytes.hpp"

#include <sennit/tensor.hpp>

#include <filesystem>

namespace sennit::io {

bool is_npy(Bytes bytes);

/// Reads versions 1 to 3, in either byte order, and in C or Fortran order.
Tensor parse_npy(Bytes bytes);

/// NumPy has no bf16, so that is widened to f32, which loses nothing.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

} // namespace sennit::io
