// Pools and depthwise convolutions on a padded copy of their input, which no load need test.
#pragma once

#include "backend/cpu/generate/window.hpp"

namespace sennit::cpu {

void emit_staged_window(Writer& writer, WindowFold fold, const StagedWindowChoice& choice,
                        const Filters& filters = {});
void emit_staged_depthwise(Writer& writer, const Problem& problem,
                           const StagedWindowChoice& choice);

} // namespace sennit::cpu
