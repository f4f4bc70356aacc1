// The calls into glslang.
#pragma once

#include "spirv/binary.hpp"

#include <filesystem>
#include <string_view>
#include <vector>

namespace sennit::spirv_tools {

struct Includes {
  /// Empty for a shader in memory.
  std::filesystem::path main_file;
  std::vector<std::filesystem::path> folders;
};

/// See `spirv::compile_glsl`. Serves one call in a process.
spirv::Words compile_glsl(std::string_view source, const Includes& includes,
                          bool keeps_uncalled_functions);

} // namespace sennit::spirv_tools
