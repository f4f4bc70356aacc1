// The built-in model of optical flow.
#include "import/optical_flow.hpp"

#include "api/compiler/imported_model.hpp"
#include "api/state.hpp"

namespace sennit {

Model optical_flow(const OpticalFlowOptions& options) {
  import::Loaded flow{.source = import::make_optical_flow(options)};
  return Model(std::make_shared<Model::State>(
      "optical flow", std::make_shared<const api::ImportedModel>(std::move(flow))));
}

} // namespace sennit
