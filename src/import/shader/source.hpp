// A compute shader as a model.
#pragma once

#include "import/source.hpp"
#include "spirv/binary.hpp"

#include <sennit/load_options.hpp>

#include <memory>

namespace sennit::import::shader {

/// Whether the module has an entry point for a shader stage, and none for a graph.
bool is_shader(const spirv::Words& words);

/// The inputs are the bindings that `options.shader.outputs` does not name, and the outputs are the
/// writable ones, both in rising order. Their declared types are only the natural ones: `lower`
/// takes any tensor that can back a binding, and refuses the rest itself.
std::unique_ptr<Source> load(spirv::Words words, const LoadOptions& options);

} // namespace sennit::import::shader
