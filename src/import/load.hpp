// Tells a model's format by its content, and hands it to that format's importer.
#pragma once

#include "import/source.hpp"

#include <sennit/load_options.hpp>

#include <filesystem>
#include <memory>

namespace sennit::import {

/// Messages do not name the file; the caller adds that.
std::unique_ptr<Source> load(const std::filesystem::path& path, const LoadOptions& options);
/// Copies `bytes`.
std::unique_ptr<Source> load(std::span<const std::byte> bytes, const LoadOptions& options);

} // namespace sennit::import
