// The calls into glslang.
#pragma once

#include "spirv/binary.hpp"

#include <filesystem>
#include <string_view>

namespace sennit::spirv_tools {

/// See `spirv::compile_glsl`. Serves one call in a process.
spirv::Words compile_glsl(std::string_view source, const std::filesystem::path& path,
                          bool keeps_uncalled_functions);

} // namespace sennit::spirv_tools
