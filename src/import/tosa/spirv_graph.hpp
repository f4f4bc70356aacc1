// The importer of SPIR-V data graphs (SPV_ARM_graph) of TOSA operations.
#pragma once

#include "import/source.hpp"
#include "spirv/binary.hpp"

namespace sennit::import::tosa {

/// With several entry points and none named, the result describes the first and refuses to lower.
std::unique_ptr<Source> load_spirv_graph(spirv::Words words, const std::string& entry_point);

} // namespace sennit::import::tosa
