// Finds the files in which a model keeps its weights.
#pragma once

#include "io/onnx_tensor.hpp"

#include <filesystem>

namespace sennit::import::onnx {

/// Maps each file once, and refuses any outside the model's folder. Links may also lead to the
/// blobs of the Hugging Face cache that the model lies in, and if the model is itself a link, into
/// the folder of its target. An empty path stands for a model in memory, which can have no
/// external data.
io::ExternalFiles external_files_beside(const std::filesystem::path& model);

} // namespace sennit::import::onnx
