// Confines the locations of external data, which come from the file and cannot be trusted.
#include "import/onnx/external_data.hpp"

#include "base/error.hpp"
#include "io/mapped_file.hpp"

#include <algorithm>
#include <map>
#include <vector>

namespace sennit::import::onnx {
namespace {

namespace fs = std::filesystem;

/// Whether a path that starts in some folder ends in that folder or below it.
bool stays_inside(const fs::path& path) {
  return !path.empty() && path.is_relative() && *path.lexically_normal().begin() != "..";
}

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

fs::path locate(const fs::path& model, const fs::path& location) {
  require(!model.empty(),
          "a model in memory has no folder to find it in: load the model by its path");
  require(stays_inside(location), "the path leaves the model's folder");
  const fs::path folder = resolve(model.has_parent_path() ? model.parent_path() : ".");
  fs::path file = resolve(folder / location);
  std::vector<fs::path> allowed = blob_folders(folder);
  allowed.insert(allowed.end(), {folder, resolve(model).parent_path()});
  const auto holds_file = [&](const fs::path& place) {
    return stays_inside(file.lexically_relative(place));
  };
  require(std::ranges::any_of(allowed, holds_file), "a symbolic link leaves the model's folder");
  // Opening a pipe would wait for ever.
  std::error_code error;
  require(fs::is_regular_file(file, error), "it is not a regular file");
  return file;
}

} // namespace

io::ExternalFiles external_files_beside(const fs::path& model) {
  using Mappings = std::map<std::string, std::shared_ptr<const io::MappedFile>>;
  return [model, mappings = Mappings()](const std::string& location) mutable {
    std::shared_ptr<const io::MappedFile>& file = mappings[location];
    if (!file) {
      file = with_context("external data '" + location + "'",
                          [&] { return io::MappedFile::open(locate(model, location)); });
    }
    return io::SharedBytes{file->bytes(), file};
  };
}

} // namespace sennit::import::onnx
