// What a dispatch's descriptors hold, and where its plan finds each of them.
#pragma once

#include "command_buffer.hpp"
#include "sessions.hpp"

namespace sennit::layer {

/// An input or output of one dispatch.
struct Operand {
  /// It is one of these two, unless it is an input that is neither used nor given.
  std::shared_ptr<const TensorObject> tensor;
  std::shared_ptr<const ImageView> image;
  /// Unless this is the tensor's own buffer, the elements are copied between the two.
  Place place;

  bool operator==(const Operand&) const = default;
};

/// In the order of the pipeline's resources.
using Operands = std::vector<Operand>;

/// Throws if a descriptor is missing, or does not suit the session's pipeline.
Operands find_operands(const GraphSets& sets, Session& session);

} // namespace sennit::layer
