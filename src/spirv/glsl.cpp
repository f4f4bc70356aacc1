#include "spirv/glsl.hpp"

#include "base/text.hpp"
#include "spirv/tools.hpp"

#include <algorithm>

namespace sennit::spirv {
bool is_glsl(std::string_view source) {
  source = without_byte_order_mark(source);
  const auto skip_past = [&](std::string_view end, std::size_t from) {
    const std::size_t position = source.find(end, from);
    source.remove_prefix(position == std::string_view::npos ? source.size()
                                                            : position + end.size());
  };
  for (;;) {
    source.remove_prefix(std::min(source.find_first_not_of(" \t\r\n"), source.size()));
    if (source.starts_with("//")) {
      skip_past("\n", 2);
    } else if (source.starts_with("/*")) {
      skip_past("*/", 2);
    } else {
      return source.starts_with('#');
    }
  }
}

Words compile_glsl(std::string_view source, const std::filesystem::path& path) {
  return tools().compile_glsl(without_byte_order_mark(source), path, false);
}

Words compile_glsl_functions(std::string_view source) {
  return tools().compile_glsl(text(without_byte_order_mark(source), "\nvoid main() {}\n"), {},
                              true);
}

} // namespace sennit::spirv
