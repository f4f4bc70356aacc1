// `sennit exec`: becomes a Vulkan application, with the layer switched on.
#include "base/error.hpp"
#include "commands.hpp"
#include "io/atomic_file.hpp"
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

enum class End { front, back };

/// Adds to a list, unless it has the item.
void add_to(const char* variable, End end, const std::string& item) {
  const char* const before = std::getenv(variable);
  if (before == nullptr || *before == 0) {
    setenv(variable, item.c_str(), 1);
  } else if (text(':', before, ':').find(text(':', item, ':')) == std::string::npos) {
    setenv(variable,
           (end == End::front ? text(item, ':', before) : text(before, ':', item)).c_str(), 1);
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
  const char* const path =
      std::getenv("VK_LAYER_PATH") != nullptr ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH";
  const fs::path manifests = find_manifest().parent_path();
  add_to(path, End::back, manifests);
  // Of layers with one name the loader takes the first, so Arm's names come to stand for Sennit's.
  add_to(path, End::front, manifests.parent_path() / "sennit_stand_ins.d");
  remove_emulation_layers("VK_INSTANCE_LAYERS", ':');
  remove_emulation_layers("VK_LOADER_LAYERS_ENABLE", ',');
  // The last layer is the nearest to the driver.
  add_to("VK_INSTANCE_LAYERS", End::back, "VK_LAYER_SENNIT_data_graph");

  if (!arguments.trace.empty()) {
    // The layer adds to the file, in the application and in any process that it starts.
    io::write_atomically(arguments.trace, "[\n]\n");
    setenv("SENNIT_LAYER_TRACE", fs::absolute(arguments.trace).c_str(), 1);
  }

  std::vector<char*> words;
  for (const std::string& word : arguments.application) {
    words.push_back(const_cast<char*>(word.c_str()));
  }
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  fail_invalid("cannot run '", words.front(), "': ", std::strerror(errno));
}

} // namespace sennit::cli
