// Compiles GLSL compute shaders to SPIR-V, with glslang in a process of its own.
#pragma once

#include "spirv/binary.hpp"

#include <filesystem>

namespace sennit::spirv {

/// Whether it starts with a comment, a directive such as `#version`, or a `layout`.
bool is_glsl(std::string_view source);

/// Accepts what `plain_text` does. Throws an invalid-input error that names the line.
/// An `#include` may take files in `include_folders`, and in the folder of `path` if there is one.
Words compile_glsl(std::string_view source, const std::filesystem::path& path = {},
                   std::span<const std::filesystem::path> include_folders = {});
/// For source that has only functions and constants, and needs no `#version`. The module keeps
/// every function, under a name of the form "name(parameters".
Words compile_glsl_functions(std::string_view source);

} // namespace sennit::spirv
