// Divides a graph into stages. Each takes every node that does not wait for data, so that as little
// as possible is lowered again when the data changes.
#pragma once

#include "import/onnx/scope.hpp"

namespace sennit::import::onnx {

/// As one graph, with all loops unrolled. Refuses what depends on data.
NodeIds lower_whole(graph::Builder& builder, const Frame& frame, const NodeIds& inputs);
Lowered lower_first_stage(graph::Builder& builder, const Frame& frame, const NodeIds& inputs);

/// All nodes of the frame's graph, on tensors that `values` restores.
Routine make_routine(Frame frame, SavedValues values, std::string cause);
/// `part` as the lowering of a node in the frame, with `values` as its inputs. It cannot be cut.
Routine make_routine(Frame frame, Node node, Lowering part, SavedValues values, std::string cause);

} // namespace sennit::import::onnx
