// Writing a file so that readers see its old content or its new content, never a part.
#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <sys/types.h>
#include <vector>

namespace sennit::io {

/// A file's content in pieces, such as a header and a large array.
using ByteParts = std::initializer_list<std::span<const std::byte>>;

/// Files that belong together. None replaces its predecessor before all are written, so a full disk
/// cannot leave new ones beside old ones. Threads and processes may race for one path.
class FileSet {
public:
  /// The umask applies to the permissions of new files too.
  explicit FileSet(mode_t permissions = 0666);
  /// Discards what was not committed.
  ~FileSet();
  FileSet(const FileSet&) = delete;
  FileSet& operator=(const FileSet&) = delete;

  /// Makes missing folders, follows links, and keeps the permissions of the file that is there. A
  /// pipe or a device cannot be replaced, and is written at once. Messages name the file.
  void add(const std::filesystem::path& path, ByteParts parts);
  void commit();

private:
  class Draft;
  mode_t permissions_;
  std::vector<std::unique_ptr<Draft>> drafts_;
};

// A set of one file.
void write_atomically(const std::filesystem::path& path, std::span<const std::byte> bytes);
void write_atomically(const std::filesystem::path& path, std::string_view content);
void write_parts_atomically(const std::filesystem::path& path, ByteParts parts);

/// Whether this is the name of a file on its way into place. One stays behind if its writer is
/// killed on a file system that lacks nameless files.
bool is_draft(const std::filesystem::path& path);

} // namespace sennit::io
