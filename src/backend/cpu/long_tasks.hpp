// Finds the kernels in which a single task could outlast any time limit.
#pragma once

#include "backend/cpu/generate/kernel.hpp"
#include "graph/graph.hpp"

namespace sennit::cpu {

Polling choose_polling(const Signature& signature, const Kernel& kernel);

} // namespace sennit::cpu
