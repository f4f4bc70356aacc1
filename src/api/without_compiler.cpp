// What libsennit_runtime has in place of the folder `compiler`.
#include "api/engine.hpp"
#include "base/error.hpp"

namespace sennit {

std::shared_ptr<const api::LoadedModel>
api::import_model(const io::SharedBytes&, const std::filesystem::path&, const LoadOptions&) {
  fail_unsupported("this is not a saved model, and Sennit's runtime library runs no others: "
                   "make one with `sennit compile`");
}

Model chain(const std::vector<Model>& models) {
  if (models.size() != 1) {
    fail_unsupported("Sennit's runtime library cannot chain models: save the whole chain with "
                     "`sennit compile`");
  }
  return models[0];
}

} // namespace sennit
