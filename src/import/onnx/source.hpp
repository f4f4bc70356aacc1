// The ONNX importer.
#pragma once

#include "import/source.hpp"
#include "io/onnx_tensor.hpp"

#include <sennit/load_options.hpp>

#include <filesystem>

namespace sennit::import::onnx {

/// External data is looked for beside `path`, which is empty for a model in memory.
std::unique_ptr<Source> load(const io::SharedBytes& file, const std::filesystem::path& path,
                             const LoadOptions& options);

} // namespace sennit::import::onnx
