// Loading models, and what Sennit tells about itself and the machine.
#include "api/state.hpp"
#include "backend/cpu/peak.hpp"
#include "base/thread_count.hpp"
#include "compile/context.hpp"
#include "import/load.hpp"

namespace sennit {

std::string_view version() {
  return SENNIT_VERSION;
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
    return Model(std::make_shared<State>(path.string(), import::load(path, options)));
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

ModelContent Model::content() const {
  ModelContent content{state_->content.bytes, {}};
  for (const auto& [location, data] : state_->external_data) {
    content.external_data.emplace(location, data.bytes);
  }
  return content;
}

} // namespace sennit
