// Loading models, and what Sennit tells about itself and the machine.
#include "api/context.hpp"
#include "api/state.hpp"
#include "cpu/peak.hpp"
#include "cpu/run/thread_count.hpp"
#include "import/load.hpp"

namespace sennit {

std::string_view version() {
  return SENNIT_VERSION;
}

double measure_peak_gflops(int threads, const std::string& target) {
  const cpu::Target found = cpu::find_target(target);
  cpu::require_runnable(found);
  return cpu::measure_peak(found, cpu::choose_thread_count(threads));
}

Model Model::load(const std::filesystem::path& path, const LoadOptions& options) {
  return api::for_model(path.string(), [&] {
    const auto state = std::make_shared<State>(path.string());
    state->files = api::FileWatch::of([&] { state->source = import::load(path, options); });
    return Model(state);
  });
}

Model Model::from_bytes(std::span<const std::byte> bytes, const std::string& name,
                        const LoadOptions& options) {
  return api::for_model(
      name, [&] { return Model(std::make_shared<State>(name, import::load(bytes, options))); });
}

const ModelInfo& Model::info() const {
  return state_->source->info();
}

} // namespace sennit
