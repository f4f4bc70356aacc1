// NumPy's .npz files: zip archives of .npy files.
#pragma once

#include "cli/io/safetensors.hpp"

#include <vector>

namespace sennit::io {

bool is_npz(Bytes bytes);

/// Reads stored and deflated members, with or without zip64, under their names less ".npy".
NamedTensors parse_npz(Bytes bytes);

/// The arrays in order, if they all have the names that `numpy.savez` makes up for positional
/// arguments: "arr_0", "arr_1" and so on. Otherwise none.
std::vector<Tensor> positional_arrays(const NamedTensors& tensors);

} // namespace sennit::io
