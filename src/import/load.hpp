// Tells a model's format by its content, and hands it to that format's importer.
#pragma once

#include "import/source.hpp"
#include "io/bytes.hpp"

#include <sennit/load_options.hpp>

#include <filesystem>
#include <memory>

namespace sennit::import {

struct Loaded {
  std::unique_ptr<Source> source;
  /// What `source` was parsed from. For GLSL that is the SPIR-V, which needs no included file.
  io::SharedBytes model;
  /// By their locations.
  std::map<std::string, io::SharedBytes> external_data;
};

/// `file` was read from `path`, which is empty for a model in memory. Messages do not name the
/// file; the caller adds that.
Loaded load(io::SharedBytes file, const std::filesystem::path& path, const LoadOptions& options);
Loaded load(const std::filesystem::path& path, const LoadOptions& options);
/// Copies `bytes`.
Loaded load(std::span<const std::byte> bytes, const LoadOptions& options);

} // namespace sennit::import
