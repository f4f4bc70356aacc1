// A user's scalar GLSL function as an element function.
#pragma once

#include "kernel/ir.hpp"

#include <string_view>

namespace sennit::import::shader {

/// `source` defines `name`, which takes scalars and returns one, and may define other functions and
/// constants. The result has the GLSL function's own parameter types.
kernel::Function compile_element_function(std::string_view source, const std::string& name);

} // namespace sennit::import::shader
