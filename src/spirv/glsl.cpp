// Recognizes GLSL, and hands it to the process that compiles it.
#include "spirv/glsl.hpp"

#include "base/text.hpp"
#include "spirv/isolated.hpp"

#include <algorithm>
#include <array>

namespace sennit::spirv {
namespace {

Words compile(std::string_view name, std::string_view source,
              const std::vector<std::string>& paths) {
  const std::string module = run_isolated(name, plain_text(source), paths);
  return read_binary(std::as_bytes(std::span(module)));
}

} // namespace

bool is_glsl(std::string_view source) {
  source = without_byte_order_mark(source);
  source.remove_prefix(std::min(source.find_first_not_of(" \t\r\n"), source.size()));
  return std::ranges::any_of(std::array{"#", "//", "/*", "layout"},
                             [&](const char* start) { return source.starts_with(start); });
}

Words compile_glsl(std::string_view source, const std::filesystem::path& path,
                   std::span<const std::filesystem::path> include_folders) {
  std::vector<std::string> paths{path};
  paths.insert(paths.end(), include_folders.begin(), include_folders.end());
  return compile(job::compile_shader, source, paths);
}

Words compile_glsl_functions(std::string_view source) {
  return compile(job::compile_functions, text(source, "\nvoid main() {}\n"), {});
}

} // namespace sennit::spirv
