// The importer of `.vgf` files, whose segments become one graph.
#pragma once

#include "import/source.hpp"
#include "import/vgf/container.hpp"

namespace sennit::import::vgf {

/// The weights stay in `file`.
std::unique_ptr<Source> load(const io::SharedBytes& file, const LoadOptions& options);

} // namespace sennit::import::vgf
