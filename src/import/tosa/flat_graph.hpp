// The importer of `.tosa` files, which are FlatBuffers.
#pragma once

#include "import/source.hpp"
#include "io/bytes.hpp"
#include "io/onnx_tensor.hpp"

namespace sennit::import::tosa {

bool is_flat_graph(io::Bytes file);

/// The weights stay in `file`.
std::unique_ptr<Source> load_flat_graph(const io::SharedBytes& file);

} // namespace sennit::import::tosa
