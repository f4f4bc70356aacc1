// Finds the files in which a model keeps its weights.
#pragma once

#include <filesystem>

namespace sennit::import::onnx {

/// Refuses any file outside the model's folder. Links may also lead to the blobs of the Hugging
/// Face cache that the model lies in, and if the model is itself a link, into the folder of its
/// target. An empty `model` stands for one in memory, which has no folder.
std::filesystem::path locate_external_data(const std::filesystem::path& model,
                                           const std::filesystem::path& location);

} // namespace sennit::import::onnx
