// The built-in model of optical flow.
#include "import/optical_flow.hpp"

#include "api/state.hpp"

namespace sennit {

Model optical_flow(const OpticalFlowOptions& options) {
  return Model(std::make_shared<Model::State>(
      "optical flow", import::Loaded{.source = import::make_optical_flow(options)}));
}

} // namespace sennit
