// Compute shaders: one invocation in each lane.
//
// Invocations that are independent make one grid, whatever the workgroups are, and tasks are rows
// of it. With barriers or shared memory, a task runs whole workgroups, one after the other.
#pragma once

#include "backend/cpu/generate/writer.hpp"
#include "graph/graph.hpp"

namespace sennit::cpu {

Kernel generate_shader(Writer& writer, const graph::Shader& shader, const memory::Step& step,
                       const vectorize::Options& options);

} // namespace sennit::cpu
