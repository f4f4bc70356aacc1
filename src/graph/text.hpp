// The graph IR's text form. Parsing what was printed gives the same graph, except that large
// constants are printed without their elements and cannot be read back.
//
//   @0 = (an element function in the kernel IR's text form)
//   %0: f32[1x3x8x8] = input() index=0 name="image"
//   %1: f32[2x3x3x3] = constant() values=...
//   %2: f32[1x2x6x6] = constant() values=[0.5, -1] distinct=[1, 2, 1, 1]
//   %3: f32[1x2x6x6] = convolution(%0, %1) window=[{taps=3}, {taps=3}] epilogue=@0(%2)
//   outputs(%3)
//
// Attributes come in any order, and one that is left out has its default. A constant that repeats
// elements lists each once; `distinct` and `digits` are those of `Repeats`. `//` starts a comment.
#pragma once

#include "graph/graph.hpp"

#include <string_view>

namespace sennit::graph {

std::string print(const Graph& graph);
/// Such as " axis=1 reducer=sum": all that an operation holds, but for functions and elements.
std::string print_attributes(const Operation& operation);
/// Throws an invalid-input error that names the line, also where a node breaks an invariant.
Graph parse(std::string_view source);

} // namespace sennit::graph
