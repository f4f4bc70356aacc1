// The bytes of a file, without a copy where it is large and the system can map it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace sennit::io {

class MappedFile {
public:
  /// Maps a file, or reads it or a pipe to its end. Refuses folders, devices and empty files.
  /// Messages do not name the file; the caller adds that.
  static std::shared_ptr<const MappedFile> open(const std::filesystem::path& path);

  /// Runs `action`, and gives every file that it maps on this thread. So no reader of a format can
  /// forget to report one.
  static std::vector<std::shared_ptr<const MappedFile>>
  mapped_during(const std::function<void()>& action);

  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  /// Read-only, never empty, and aligned for any element type.
  std::span<const std::byte> bytes() const;

  /// Throws an invalid-input error that names the file, if `bytes` may differ from what they were
  /// at first, or be gone. Once it has thrown, it always does.
  void require_unchanged() const;

private:
  class Mapping;
  MappedFile();

  std::unique_ptr<const Mapping> mapping_;
  /// Holds the bytes when there is no mapping.
  std::vector<std::byte> copy_;
};

} // namespace sennit::io
