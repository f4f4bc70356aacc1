// Confines the locations of external data, which come from the file and cannot be trusted.
#include "import/onnx/external_data.hpp"

#include "base/error.hpp"
#include "base/folders.hpp"

#include <vector>

namespace sennit::import::onnx {
namespace {

namespace fs = std::filesystem;

fs::path resolve(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::canonical(path, error);
  require(!error, error.message());
  return resolved;
}

/// Where the links of a snapshot in Hugging Face's cache lead: to the blobs of its repository, and
/// from there to a store that all repositories share. None for a folder elsewhere.
std::vector<fs::path> blob_folders(fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    const fs::path repository = folder.parent_path();
    if (folder.filename() == "snapshots" &&
        repository.filename().string().find("--") != std::string::npos) {
      return {repository / "blobs", repository.parent_path() / "blobs"};
    }
  }
  return {};
}

} // namespace

fs::path locate_external_data(const fs::path& model, const fs::path& location) {
  require(!model.empty(),
          "a model in memory has no folder to find it in: load the model by its path, or give "
          "the option external_data or external_data_folder");
  require(stays_inside(location), "the path leaves the model's folder");
  const fs::path folder = resolve(model.has_parent_path() ? model.parent_path() : ".");
  fs::path file = resolve(folder / location);
  std::vector<fs::path> allowed = blob_folders(folder);
  allowed.insert(allowed.end(),
                 {folder, model.has_filename() ? resolve(model).parent_path() : folder});
  require(lies_in_any(file, allowed), "a symbolic link leaves the model's folder");
  // Opening a pipe would wait for ever.
  std::error_code error;
  require(fs::is_regular_file(file, error), "it is not a regular file");
  return file;
}

} // namespace sennit::import::onnx
