// The kernel of a direct convolution, and so of a matrix product.
#pragma once

#include "backend/cpu/generate/patch.hpp"
#include "backend/cpu/generate/writer.hpp"
#include "backend/cpu/select/direct.hpp"

namespace sennit::cpu {

/// Some panels of outputs, at a block of pixels.
struct DirectTask {
  Range panels;
  Block block;
  PortAccess output;
};

void emit_direct_task(Writer& writer, const Problem& problem, const DirectChoice& choice,
                      const DirectTask& task);
void emit_direct(Writer& writer, const Problem& problem, const DirectChoice& choice);

} // namespace sennit::cpu
