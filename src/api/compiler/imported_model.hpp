// A model that an importer has parsed, and that is compiled as it runs.
#pragma once

#include "api/engine.hpp"
#include "backend/backend.hpp"
#include "import/load.hpp"

namespace sennit::api {

class ImportedModel final : public LoadedModel {
public:
  explicit ImportedModel(import::Loaded loaded)
      : source_(std::move(loaded.source)), content_(std::move(loaded.model)),
        external_data_(std::move(loaded.external_data)) {}

  /// Throws for a saved model. `purpose` follows "cannot".
  static const ImportedModel& of(const LoadedModel& model, const std::string& name,
                                 std::string_view purpose);

  const std::shared_ptr<const import::Source>& source() const { return source_; }
  const ModelInfo& info() const override { return source_->info(); }
  ModelContent content() const override;
  std::shared_ptr<const LoadedModel>
  with_inputs(const std::vector<std::string>& names) const override;
  std::shared_ptr<Engine> compile(const std::string& name,
                                  const CompileOptions& options) const override;
  std::shared_ptr<Engine> compile(const std::string& name, const CompileOptions& options,
                                  std::unique_ptr<backend::Backend> backend) const;

private:
  std::shared_ptr<const import::Source> source_;
  io::SharedBytes content_;
  std::map<std::string, io::SharedBytes> external_data_;
};

} // namespace sennit::api
