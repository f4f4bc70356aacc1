// The bytes of a file, held so that large ones take memory only where they are read.
//
// All results are read-only, and aligned for any element type. Pipes are read to their end.
// Folders, devices and empty files are refused. Messages do not name the file; the caller adds
// that.
#pragma once

#include "io/bytes.hpp"

#include <filesystem>

namespace sennit::io {

/// Maps the file itself, which must not be written to or truncated while the result lives.
SharedBytes map_file(const std::filesystem::path& path);

/// A private copy, which nothing done to the file can change. A large one is a mapping of a file
/// without a name in `TMPDIR` or /var/tmp, and lies in memory if that folder has no room.
SharedBytes snapshot_file(const std::filesystem::path& path);
SharedBytes snapshot_bytes(Bytes bytes);

} // namespace sennit::io
