// Loading models, and what Sennit tells about itself.
#include "api/state.hpp"
#include "io/file_bytes.hpp"
#include "runtime/context.hpp"
#include "saved/file.hpp"

#include <algorithm>
#include <cstdlib>

namespace sennit {
namespace {

std::shared_ptr<const api::LoadedModel> open(io::SharedBytes file, const std::string& name,
                                             const std::filesystem::path& path,
                                             const LoadOptions& options) {
  if (!saved::is_saved_model(file.bytes)) {
    return api::import_model(file, path, options);
  }
  require(options.allow_saved,
          "this is a saved model, which holds machine code, and such models are not allowed here");
  saved::require_honest_name(name);
  return api::open_saved_model(std::move(file), options);
}

} // namespace

std::string_view version() {
  return SENNIT_VERSION;
}

std::string default_device() {
  const char* word = std::getenv("SENNIT_DEVICE");
  return word != nullptr && *word != 0 ? word : "cpu";
}

std::optional<Precision> default_precision() {
  const char* word = std::getenv("SENNIT_PRECISION");
  if (word == nullptr || *word == 0) {
    return std::nullopt;
  }
  const std::map<std::string_view, Precision> known{
      {"f32", Precision::f32}, {"bf16", Precision::bf16}, {"f16", Precision::f16}};
  require(known.contains(word), "SENNIT_PRECISION must be f32, bf16 or f16, not '", word, "'");
  return known.at(word);
}

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  const std::string name = path.string();
  return runtime::for_model(name, [&] {
    io::SharedBytes file = options.map ? io::map_file(path) : io::snapshot_file(path);
    return Model(std::make_shared<State>(name, open(std::move(file), name, path, options)));
  });
}

Model Model::from_bytes(std::span<const std::byte> bytes, const std::string& name,
                        const LoadOptions& options) {
  return runtime::for_model(name, [&] {
    return Model(std::make_shared<State>(name, open(io::snapshot_bytes(bytes), name, {}, options)));
  });
}

const ModelInfo& Model::info() const {
  return state_->loaded->info();
}

std::optional<SavedInfo> Model::saved() const {
  return state_->loaded->saved();
}

Model Model::with_inputs(const std::vector<std::string>& names) const {
  return names.empty() ? *this : runtime::for_model(state_->name, [&] {
    for (const std::string& name : names) {
      require(std::ranges::count(info().defaults, name, &TensorInfo::name) != 0,
              "the model has no input '", name, "' with a default");
    }
    return Model(std::make_shared<State>(state_->name, state_->loaded->with_inputs(names)));
  });
}

ModelContent Model::content() const {
  return state_->loaded->content();
}

} // namespace sennit
