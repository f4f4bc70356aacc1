#include "spirv/glsl.hpp"

#include "base/text.hpp"
#include "spirv/tools.hpp"

#include <algorithm>
#include <array>

namespace sennit::spirv {
bool is_glsl(std::string_view source) {
  source = without_byte_order_mark(source);
  source.remove_prefix(std::min(source.find_first_not_of(" \t\r\n"), source.size()));
  return std::ranges::any_of(std::array{"#", "//", "/*", "layout"},
                             [&](const char* start) { return source.starts_with(start); });
}

Words compile_glsl(std::string_view source, const std::filesystem::path& path) {
  return tools().compile_glsl(without_byte_order_mark(source), path, false);
}

Words compile_glsl_functions(std::string_view source) {
  return tools().compile_glsl(text(without_byte_order_mark(source), "\nvoid main() {}\n"), {},
                              true);
}

} // namespace sennit::spirv
