// `sennit exec`: becomes a Vulkan application, with the layer switched on.
#include "base/error.hpp"
#include "commands.hpp"
#include "terminal.hpp"

#include <cstdlib>
#include <cstring>
#include <fnmatch.h>
#include <sstream>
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

/// Arm's emulation layers would answer in place of Sennit's. The variable lists names or patterns.
void remove_emulation_layers(const char* variable, char separator) {
  const char* const before = std::getenv(variable);
  std::istringstream items(before != nullptr ? before : "");
  std::vector<std::string> kept;
  std::vector<std::string> removed;
  for (std::string item; std::getline(items, item, separator);) {
    const auto matches = [&](const char* layer) {
      return item == "~all~" || fnmatch(item.c_str(), layer, FNM_CASEFOLD) == 0;
    };
    const bool is_arms =
        matches("VK_LAYER_ML_Graph_Emulation") || matches("VK_LAYER_ML_Tensor_Emulation");
    (is_arms ? removed : kept).push_back(item);
  }
  if (!removed.empty()) {
    setenv(variable, join(kept, text(separator)).c_str(), 1);
    print_message(text("Sennit's layer takes the place of Arm's: ", variable, " no longer has ",
                       join(removed)));
  }
}

} // namespace

Status exec_command(const Arguments& arguments) {
  // With VK_LAYER_PATH set, the loader looks nowhere else.
  append_to(std::getenv("VK_LAYER_PATH") != nullptr ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH",
            find_manifest().parent_path());
  remove_emulation_layers("VK_INSTANCE_LAYERS", ':');
  remove_emulation_layers("VK_LOADER_LAYERS_ENABLE", ',');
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
