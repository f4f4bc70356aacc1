// Recognizes each format by its first bytes. ONNX has no mark, so it takes what is left.
#include "import/load.hpp"

#include "base/error.hpp"
#include "import/onnx/source.hpp"
#include "import/shader/source.hpp"
#include "import/tosa/flat_graph.hpp"
#include "import/tosa/spirv_graph.hpp"
#include "import/vgf/source.hpp"
#include "io/bytes.hpp"
#include "io/mapped_file.hpp"
#include "spirv/binary.hpp"
#include "spirv/glsl.hpp"

namespace sennit::import {
namespace {

/// Names the formats that would otherwise be reported as damaged ONNX files.
void refuse_other_formats(std::string_view content) {
  require(!content.empty(), "the model is empty");
  require(!content.starts_with("version https://git-lfs"),
          "this is a Git LFS pointer, not the model: fetch it with `git lfs pull`");
  require(!content.starts_with("\xFF\xFE") && !content.starts_with("\xFE\xFF"),
          "this is text in UTF-16: save it as UTF-8");
  require(!content.starts_with("\x1B["), "this is text with colour codes: save it without them");
}

std::unique_ptr<Source> load_spirv(spirv::Words words, const LoadOptions& options) {
  if (shader::is_shader(words)) {
    return shader::load(std::move(words), options);
  }
  return tosa::load_spirv_graph(spirv::Module(std::move(words)), options.entry_point,
                                options.specialization);
}

std::unique_ptr<Source> load_content(const io::SharedBytes& file, const std::filesystem::path& path,
                                     const LoadOptions& options) {
  const std::string_view content = io::as_text(file.bytes);
  if (spirv::is_binary(file.bytes)) {
    return load_spirv(spirv::read_binary(file.bytes), options);
  }
  if (spirv::is_assembly(content)) {
    return load_spirv(spirv::assemble(content), options);
  }
  if (spirv::is_glsl(content)) {
    return shader::load(spirv::compile_glsl(content, path), options);
  }
  refuse_other_formats(content);
  require(options.entry_point.empty(), "the entry point '", options.entry_point,
          "' was asked for, but only SPIR-V modules have any");
  if (vgf::is_container(file.bytes)) {
    return vgf::load(file, options);
  }
  require(options.specialization.empty(), "only SPIR-V modules have specialization constants");
  return tosa::is_flat_graph(file.bytes) ? tosa::load_flat_graph(file)
                                         : onnx::load(file, path, options);
}

/// An option that is silently ignored would look as if it had worked.
std::unique_ptr<Source> load_checked(const io::SharedBytes& file, const std::filesystem::path& path,
                                     const LoadOptions& options) {
  std::unique_ptr<Source> source = load_content(file, path, options);
  const std::string& format = source->info().format;
  const auto& [groups, push, outputs, samplers] = options.shader;
  require(format == "shader" || (!groups && outputs.empty() && samplers.empty()),
          "workgroup counts, outputs or samplers were given, but this is not a shader");
  require(format == "shader" || format == "vgf" || push.empty(),
          "push constants were given, but this is not a shader");
  require(format == "onnx" || options.functions.empty(), "only ONNX models have custom operators");
  return source;
}

} // namespace

std::unique_ptr<Source> load(const std::filesystem::path& path, const LoadOptions& options) {
  const std::shared_ptr<const io::MappedFile> file = io::MappedFile::open(path);
  return load_checked({file->bytes(), file}, path, options);
}

std::unique_ptr<Source> load(std::span<const std::byte> bytes, const LoadOptions& options) {
  const auto copy = std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
  return load_checked({*copy, copy}, {}, options);
}

} // namespace sennit::import
