// Loading models, and what Sennit tells about itself and the machine.
#include "api/state.hpp"
#include "backend/cpu/peak.hpp"
#include "base/thread_count.hpp"
#include "compile/context.hpp"
#include "import/load.hpp"
#include "io/file_bytes.hpp"

#include <algorithm>
#include <cstdlib>

namespace sennit {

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

double measure_peak_gflops(int threads, const std::string& target) {
  const cpu::Target found = cpu::find_target(target);
  cpu::require_runnable(found);
  return cpu::measure_peak(found, choose_thread_count(threads));
}

Model::State::State(std::string model_name, import::Loaded loaded)
    : name(std::move(model_name)), source(std::move(loaded.source)),
      content(std::move(loaded.model)), external_data(std::move(loaded.external_data)) {}

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  return pipeline::for_model(path.string(), [&] {
    io::SharedBytes file = options.map ? io::map_file(path) : io::snapshot_file(path);
    return Model(
        std::make_shared<State>(path.string(), import::load(std::move(file), path, options)));
  });
}

Model Model::from_bytes(std::span<const std::byte> bytes, const std::string& name,
                        const LoadOptions& options) {
  return pipeline::for_model(
      name, [&] { return Model(std::make_shared<State>(name, import::load(bytes, options))); });
}

const ModelInfo& Model::info() const {
  return state_->source->info();
}

Model Model::with_inputs(const std::vector<std::string>& names) const {
  return names.empty() ? *this : pipeline::for_model(state_->name, [&] {
    for (const std::string& name : names) {
      require(std::ranges::count(info().defaults, name, &TensorInfo::name) != 0,
              "the model has no input '", name, "' with a default");
    }
    const auto state = std::make_shared<State>(*state_);
    state->source = state_->source->with_inputs(names);
    return Model(state);
  });
}

ModelContent Model::content() const {
  ModelContent content{state_->content.bytes, {}};
  for (const auto& [location, data] : state_->external_data) {
    content.external_data.emplace(location, data.bytes);
  }
  return content;
}

} // namespace sennit
