// Sets glslang up as glslc would, finds included files, and tidies its messages.
#include "spirv/tools/glslang.hpp"

#include "base/error.hpp"
#include "base/folders.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <deque>
#include <fstream>
#include <sstream>
#include <utility>

namespace sennit::spirv_tools {
namespace {

namespace fs = std::filesystem;
using spirv::Words;

constexpr int default_version = 460;
constexpr size_t deepest_include = 16;

/// glslang writes "ERROR: 0:12: message" on each line, and then counts the errors.
std::string describe_errors(const char* log) {
  constexpr std::string_view mark = "ERROR: ";
  constexpr std::string_view first_file = "0:";
  std::vector<std::string> errors;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(mark) || line.find("compilation terminated") != std::string::npos ||
        line.find("compilation errors") != std::string::npos) {
      continue;
    }
    line.erase(line.find_last_not_of(' ') + 1).erase(0, mark.size());
    errors.push_back(line.starts_with(first_file) ? "line " + line.substr(first_file.size())
                                                  : line);
  }
  return errors.empty() ? log : join(errors, "\n  ");
}

/// Messages quote what is included, so a shader reaches only its own folder and those that the user
/// names, wherever its links lead.
std::vector<fs::path> allowed_folders(const Includes& includes) {
  std::vector<fs::path> allowed;
  std::error_code error;
  for (const fs::path& folder : includes.folders) {
    require(is_directory(folder, error), "the include folder '", folder.native(), "' is missing");
    allowed.push_back(canonical(folder, error));
  }
  if (is_regular_file(includes.main_file, error)) {
    allowed.push_back(canonical(absolute(includes.main_file).parent_path(), error));
    allowed.push_back(canonical(includes.main_file, error).parent_path());
  }
  return allowed;
}

/// Looks for `#include "name"` beside the file that includes it, and then as for `#include <name>`,
/// in the include folders.
class Includer final : public glslang::TShader::Includer {
public:
  explicit Includer(const Includes& includes)
      : includes_(includes), allowed_(allowed_folders(includes)) {}

  IncludeResult* includeLocal(const char* name, const char* from, size_t depth) override {
    const fs::path includer = depth > 1 ? from : includes_.main_file;
    return includer.empty() ? nullptr : read(includer.parent_path() / name, depth);
  }

  IncludeResult* includeSystem(const char* name, const char* /*from*/, size_t depth) override {
    for (const fs::path& folder : includes_.folders) {
      if (IncludeResult* found = read(folder / name, depth)) {
        return found;
      }
    }
    // A result without a name holds a message.
    return keep({}, depth > deepest_include
                        ? text("includes nest more than ", deepest_include, " deep")
                        : "no such file in the shader's own folder or in an include folder");
  }

  void releaseInclude(IncludeResult* /*result*/) override {}

private:
  IncludeResult* read(const fs::path& path, size_t depth) {
    std::error_code error;
    const fs::path target = canonical(path, error);
    if (depth > deepest_include || !is_regular_file(target, error) ||
        !lies_in_any(target, allowed_)) {
      return nullptr;
    }
    std::ifstream file(target, std::ios::binary);
    return file ? keep(path, spirv::plain_text(text(file.rdbuf()))) : nullptr;
  }

  IncludeResult* keep(const std::string& name, std::string content) {
    const std::string& kept = contents_.emplace_back(std::move(content));
    return &results_.emplace_back(name, kept.data(), kept.size(), nullptr);
  }

  const Includes& includes_;
  std::vector<fs::path> allowed_;
  std::deque<std::string> contents_;
  std::deque<IncludeResult> results_;
};

} // namespace

Words compile_glsl(std::string_view source, const Includes& includes,
                   bool keeps_uncalled_functions) {
  glslang::InitializeProcess();
  const EShMessages options = keeps_uncalled_functions ? EShMsgKeepUncalled : EShMsgDefault;
  const auto messages = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules | options);
  const char* characters = source.data();
  require(std::in_range<int>(source.size()), "the GLSL has ", source.size(), " bytes");
  const auto length = static_cast<int>(source.size());

  glslang::TShader shader(EShLangCompute);
  shader.setStringsWithLengths(&characters, &length, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_3);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_6);
  // As under glslc, a shader need not ask for this.
  shader.setPreamble("#extension GL_GOOGLE_include_directive : enable\n");
  Includer includer(includes);
  if (!shader.parse(GetDefaultResources(), default_version, false, messages, includer)) {
    fail_invalid("the GLSL does not compile: ", describe_errors(shader.getInfoLog()));
  }
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(messages)) {
    fail_invalid("the GLSL does not link: ", describe_errors(program.getInfoLog()));
  }
  Words words;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words);
  return words;
}

} // namespace sennit::spirv_tools
