// Reading any file of tensors or pixels, told apart by its content.
#pragma once

#include "cli/io/image.hpp"
#include "cli/io/safetensors.hpp"

#include <filesystem>
#include <variant>

namespace sennit::io {

/// One tensor from .npy or ONNX's .pb, several from .npz or safetensors, or a PNG or JPEG.
using Data = std::variant<Tensor, NamedTensors, Image>;

/// The result shares no memory with `bytes`.
Data parse_data(Bytes bytes);

/// Messages name the file.
Data read_data_file(const std::filesystem::path& path);

} // namespace sennit::io
