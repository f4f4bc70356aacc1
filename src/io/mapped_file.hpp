// The bytes of a file, without a copy where the system can map it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

namespace sennit::io {

class MappedFile {
public:
  /// Maps a file, or reads a pipe to its end. Refuses folders, devices and empty files. Messages
  /// do not name the file; the caller adds that.
  static std::shared_ptr<const MappedFile> open(const std::filesystem::path& path);

  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  /// Read-only, never empty, and aligned for any element type.
  std::span<const std::byte> bytes() const;

private:
  MappedFile() = default;

  std::span<std::byte> mapping_;
  /// Holds the bytes when there is no mapping.
  std::vector<std::byte> copy_;
};

} // namespace sennit::io
