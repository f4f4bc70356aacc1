// NumPy's .npy files.
#pragma once

#include "io/atomic_file.hpp"
#include "io/bytes.hpp"

#include <sennit/tensor.hpp>

#include <filesystem>

namespace sennit::io {

bool is_npy(Bytes bytes);

/// Reads versions 1 to 3, in either byte order, and in C or Fortran order.
Tensor parse_npy(Bytes bytes);

/// Takes what stands for a float type that NumPy lacks: f32 with only that type's values, or for
/// f8e5m2 its bits as u8, which Arm's tools write. Any other tensor is returned as it is.
Tensor from_stand_in(const Tensor& tensor, ElementType wanted);

/// NumPy has no bf16 and no 8-bit floats, so those are widened to f32, which loses nothing.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);
void add_npy(FileSet& files, const std::filesystem::path& path, const Tensor& tensor);

} // namespace sennit::io
