// Optical flow as a model, which no file describes.
#pragma once

#include "import/source.hpp"

#include <sennit/optical_flow.hpp>

namespace sennit::import {

std::unique_ptr<Source> make_optical_flow(const OpticalFlowOptions& options);

} // namespace sennit::import
