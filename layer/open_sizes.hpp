// Lets a graph run on tensors of other sizes than its module declares.
#pragma once

#include "spirv/binary.hpp"

namespace sennit::layer {

/// Leaves the inputs, outputs and intermediate results only their element types, so that their
/// shapes follow from the inputs'. Constants keep their shapes.
spirv::Words open_sizes(const spirv::Words& words);

} // namespace sennit::layer
