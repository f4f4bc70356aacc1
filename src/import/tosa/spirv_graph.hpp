// The importer of SPIR-V data graphs (SPV_ARM_graph) of TOSA operations.
#pragma once

#include "import/source.hpp"
#include "spirv/constants.hpp"

namespace sennit::import::tosa {

/// With several entry points and none named, the result describes the first and refuses to lower.
/// It keeps nothing of `module`.
std::unique_ptr<Source> load_spirv_graph(const spirv::Module& module,
                                         const std::string& entry_point,
                                         const spirv::Specialization& specialization);

} // namespace sennit::import::tosa
