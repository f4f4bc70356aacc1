// Recognizes each format by its first bytes. ONNX has no mark, so it takes what is left.
#include "import/load.hpp"

#include "base/error.hpp"
#include "base/fork.hpp"
#include "import/onnx/external_data.hpp"
#include "import/onnx/source.hpp"
#include "import/shader/source.hpp"
#include "import/tosa/flat_graph.hpp"
#include "import/tosa/spirv_graph.hpp"
#include "import/vgf/source.hpp"
#include "io/file_bytes.hpp"
#include "io/foreign_files.hpp"
#include "spirv/binary.hpp"
#include "spirv/glsl.hpp"

namespace sennit::import {
namespace {

/// Names the formats that would otherwise be reported as damaged ONNX files.
void refuse_other_formats(std::string_view content) {
  require(!content.empty(), "the model is empty");
  if (const std::optional<io::ForeignFile> other = io::recognize_foreign_file(content)) {
    fail(other->is_model ? ErrorKind::unsupported : ErrorKind::invalid,
         {"this is ", other->description});
  }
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

io::SharedBytes read_file(const std::filesystem::path& path, const LoadOptions& options) {
  return options.map ? io::map_file(path) : io::snapshot_file(path);
}

std::unique_ptr<Source> load_onnx(Loaded& loaded, const std::filesystem::path& path,
                                  const LoadOptions& options) {
  const auto read_external = [&](const std::string& location) {
    const auto given = options.external_data.find(location);
    return given != options.external_data.end()
               ? io::snapshot_bytes(given->second)
               : read_file(onnx::locate_external_data(
                               path.empty() ? options.external_data_folder / "" : path, location),
                           options);
  };
  const auto read_once = [&](const std::string& location) {
    if (!loaded.external_data.contains(location)) {
      loaded.external_data[location] =
          with_context("external data '" + location + "'", [&] { return read_external(location); });
    }
    return loaded.external_data.at(location);
  };
  return onnx::load(loaded.model, read_once, options);
}

std::unique_ptr<Source> load_content(Loaded& loaded, const std::filesystem::path& path,
                                     const LoadOptions& options) {
  const io::SharedBytes file = loaded.model;
  const std::string_view content = io::as_text(file.bytes);
  if (spirv::is_binary(file.bytes)) {
    return load_spirv(spirv::read_binary(file.bytes), options);
  }
  if (spirv::is_assembly(content)) {
    return load_spirv(spirv::assemble(content), options);
  }
  if (spirv::is_glsl(content)) {
    spirv::Words words = spirv::compile_glsl(content, path, options.include_folders);
    loaded.model = io::snapshot_bytes(std::as_bytes(std::span(words)));
    return shader::load(std::move(words), options);
  }
  refuse_other_formats(content);
  require(options.entry_point.empty(), "the entry point '", options.entry_point,
          "' was asked for, but only SPIR-V modules have any");
  if (vgf::is_container(file.bytes)) {
    return vgf::load(file, options);
  }
  require(options.specialization.empty(), "only SPIR-V modules have specialization constants");
  return tosa::is_flat_graph(file.bytes) ? tosa::load_flat_graph(file)
                                         : load_onnx(loaded, path, options);
}

} // namespace

Loaded load(io::SharedBytes file, const std::filesystem::path& path, const LoadOptions& options) {
  const CompilerSection section;
  Loaded loaded{.model = std::move(file)};
  loaded.source = load_content(loaded, path, options);
  // An option that is silently ignored would look as if it had worked.
  const std::string& format = loaded.source->info().format;
  const auto& [groups, push, outputs, samplers, subgroup_size] = options.shader;
  require(format == "shader" || (!groups && outputs.empty() && samplers.empty()),
          "workgroup counts, outputs or samplers were given, but this is not a shader");
  require(format == "shader" || !subgroup_size,
          "a subgroup size was given, but this is not a shader");
  require(format == "shader" || format == "vgf" || push.empty(),
          "push constants were given, but this is not a shader");
  require(format == "onnx" || options.functions.empty(), "only ONNX models have custom operators");
  require(format == "onnx" || options.external_data.empty(), "only ONNX models have external data");
  return loaded;
}

Loaded load(const std::filesystem::path& path, const LoadOptions& options) {
  return load(read_file(path, options), path, options);
}

Loaded load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return load(io::snapshot_bytes(bytes), {}, options);
}

} // namespace sennit::import
