// Joins two matrix products and the softmax between them, so that the scores are never stored.
//
//   product(softmax(product(q, k) then f), v)   becomes   attention(q, k, v), with f on the scores
//
// It follows fusion, which makes one epilogue of the scale and the mask. Reshapes of the leading
// axes may lie between the three, and the second product may be transposed. The softmax may be
// followed by a map, such as the one with which PyTorch clears the rows that are masked throughout.
#pragma once

#include "graph/builder.hpp"

#include <optional>

namespace sennit::optimize {

std::optional<graph::Graph> recognize_attention(const graph::Graph& graph, graph::Folder& folder);

} // namespace sennit::optimize
