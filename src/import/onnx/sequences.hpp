// Rewrites a model's sequences as tensors, which branches, loops and stages can then pass on.
#pragma once

#include "import/onnx/model.hpp"

namespace sennit::import::onnx {

inline constexpr std::string_view of_split = "of_split";

/// Has each `SequenceAt` of a `SplitToSequence` cut its own part, which moves nothing, and drops
/// the splits that nothing reads any more. Also in subgraphs and functions.
///
///   parts = SplitToSequence<axis = 1>(x, sizes)
///   y = SequenceAt(parts, i)               becomes   y = SequenceAt<axis = 1, of_split = 1>(x, i,
///   sizes)
void dissolve_splits(Model& model);

/// Gives each other sequence a second name, for the shapes of its tensors, and makes a `Loop` of
/// each `SequenceMap`. The graph must be sorted, and needs sorting again. Adds to `unsupported`
/// what it cannot follow.
///
///   t = SequenceErase(s, i)                becomes   t, t#shapes = SequenceErase(s, s#shapes, i)
void expand_sequences(Graph& graph, std::set<std::string>& unsupported);

} // namespace sennit::import::onnx
