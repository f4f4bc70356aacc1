// Does away with the sequences that only hold the parts of a split, as torch's exporter writes
// them.
#pragma once

#include "import/onnx/model.hpp"

namespace sennit::import::onnx {

/// Has each `SequenceAt` of a `SplitToSequence` cut its own part, and drops the splits that nothing
/// reads any more. Also in subgraphs and functions.
///
///   parts = SplitToSequence<axis = 1>(x, sizes)
///   y = SequenceAt(parts, i)                      becomes   y = SequenceAt<axis = 1>(x, i, sizes)
void dissolve_sequences(Model& model);

} // namespace sennit::import::onnx
