// `sennit exec`: becomes a Vulkan application, with the layer switched on.
#include "base/error.hpp"
#include "commands.hpp"

#include <cstdlib>
#include <cstring>
#include <unistd.h>

namespace sennit::cli {
namespace {

namespace fs = std::filesystem;

/// The build folder and an installation have the same layout.
fs::path find_manifest() {
  const fs::path manifest = fs::canonical("/proc/self/exe").parent_path().parent_path() /
                            "share/vulkan/explicit_layer.d/VkLayer_sennit_data_graph.json";
  if (!fs::exists(manifest)) {
    fail_resource("the Vulkan layer is not installed: there is no ", manifest.string());
  }
  return manifest;
}

/// Adds to the end of a list. Of the layers, the last is the nearest to the driver.
void append_to(const char* variable, const std::string& item) {
  const char* const before = std::getenv(variable);
  const bool is_empty = before == nullptr || *before == 0;
  if (is_empty || text(':', before, ':').find(text(':', item, ':')) == std::string::npos) {
    setenv(variable, (is_empty ? item : text(before, ':', item)).c_str(), 1);
  }
}

} // namespace

Status exec_command(const Arguments& arguments) {
  // With VK_LAYER_PATH set, the loader looks nowhere else.
  append_to(std::getenv("VK_LAYER_PATH") != nullptr ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH",
            find_manifest().parent_path());
  append_to("VK_INSTANCE_LAYERS", "VK_LAYER_SENNIT_data_graph");

  std::vector<char*> words;
  for (const std::string& word : arguments.application) {
    words.push_back(const_cast<char*>(word.c_str()));
  }
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  fail_invalid("cannot run '", words.front(), "': ", std::strerror(errno));
}

} // namespace sennit::cli
