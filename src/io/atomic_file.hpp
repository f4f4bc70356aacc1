// Writing a file so that readers see its old content or its new content, never a part.
#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <span>
#include <string_view>

namespace sennit::io {

/// Writes a temporary file beside `path` and renames it, so threads and processes may race for one
/// path. Makes missing folders and follows links. A pipe or a device cannot be replaced, and is
/// written directly. Messages name the file.
void write_atomically(const std::filesystem::path& path, std::span<const std::byte> bytes);
void write_atomically(const std::filesystem::path& path, std::string_view content);

using ByteParts = std::initializer_list<std::span<const std::byte>>;

/// The same for a file made of several parts, such as a header and a large array.
void write_parts_atomically(const std::filesystem::path& path, ByteParts parts);

} // namespace sennit::io
