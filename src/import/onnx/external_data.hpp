// Finds the files in which a model keeps its weights.
#pragma once

#include "io/onnx_tensor.hpp"

#include <filesystem>

namespace sennit::import::onnx {

/// Maps each file once, and refuses any outside the model's folder. Where the model is a symbolic
/// link, as in Hugging Face's cache, links may also lead into the folder of its target. An empty
/// path stands for a model in memory, which can have no external data.
io::ExternalFiles external_files_beside(const std::filesystem::path& model);

} // namespace sennit::import::onnx
