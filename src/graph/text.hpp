// The graph IR's text form. Parsing what was printed gives the same graph, except that large
// constants are printed without their elements, and generic bodies without their nodes.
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
//
// Bodies are defined ahead of their users, and `?` is the type of an open value:
//
//   ^0 = graph cause="the body of 'y'"
//     %0: i64[] = input() index=0
//     check(%0) "expected no round"
//     outputs(%0)
//   ...
//   %4: ? = loop(%3) body=^0 collected=[{name="y" declared=i64[]}]
#pragma once

#include "graph/graph.hpp"

#include <string_view>

namespace sennit::graph {

std::string print(const Graph& graph);
/// Throws an invalid-input error that names the line, also where a node breaks an invariant.
/// `invent` gives the elements of a constant that has `values=...`.
Graph parse(std::string_view source, const std::function<Tensor(const SizedType&)>& invent = {});

} // namespace sennit::graph
