// The ONNX importer.
#pragma once

#include "import/source.hpp"
#include "io/onnx_tensor.hpp"

#include <sennit/load_options.hpp>

namespace sennit::import::onnx {

std::unique_ptr<Source> load(const io::SharedBytes& file, const io::ExternalFiles& external_files,
                             const LoadOptions& options);

} // namespace sennit::import::onnx
