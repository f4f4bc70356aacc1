// Sets glslang up as glslc would, finds included files, and tidies its messages.
#include "spirv_tools/glslang.hpp"

#include "base/error.hpp"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>
#include <sstream>
#include <utility>

namespace sennit::spirv_tools {
namespace {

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

/// Messages quote what is included, so a shader must not reach just any file outside its folder.
bool may_include(const std::filesystem::path& header, const std::filesystem::path& main_file) {
  const std::filesystem::path way = absolute(header).lexically_normal().lexically_relative(
      absolute(main_file).lexically_normal().parent_path());
  const std::string suffix = header.extension();
  return *way.begin() != ".." ||
         std::ranges::any_of(std::array{".glsl", ".hlsl", ".comp"},
                             [&](const char* start) { return suffix.starts_with(start); }) ||
         std::ranges::count(std::array{".h", ".hpp", ".inc", ".inl", ".fxh"}, suffix) != 0;
}

/// Finds a header from the folder of the file that includes it.
class Includer final : public glslang::TShader::Includer {
public:
  explicit Includer(std::filesystem::path main_file) : main_file_(std::move(main_file)) {}

  IncludeResult* includeLocal(const char* name, const char* from, size_t depth) override {
    const std::filesystem::path path = (depth > 1 ? from : main_file_).parent_path() / name;
    std::error_code error;
    if (main_file_.empty() || depth > deepest_include || !may_include(path, main_file_) ||
        !is_regular_file(path, error)) {
      return nullptr;
    }
    std::ifstream file(path, std::ios::binary);
    const std::string& source = sources_.emplace_back(spirv::plain_text(text(file.rdbuf())));
    return file ? &results_.emplace_back(path, source.data(), source.size(), nullptr) : nullptr;
  }
  void releaseInclude(IncludeResult*) override {}

private:
  std::filesystem::path main_file_;
  std::deque<std::string> sources_;
  std::deque<IncludeResult> results_;
};

} // namespace

Words compile_glsl(std::string_view source, const std::filesystem::path& path,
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
  Includer includer(path);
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
