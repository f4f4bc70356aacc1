// Compiles a model ahead of time, for each target and for ranges of shapes, and writes one file.
#pragma once

#include "import/source.hpp"

#include <sennit/sennit.hpp>

namespace sennit::pipeline {

/// As `CompiledModel::save`. Messages do not name the model; the caller adds that.
SavedInfo save(const std::shared_ptr<const import::Source>& source, const std::string& name,
               const CompileOptions& compiling, const SaveOptions& options,
               const std::filesystem::path& path);

} // namespace sennit::pipeline
