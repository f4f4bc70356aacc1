// Writes the kernel for a choice.
#pragma once

#include "backend/cpu/generate/kernel.hpp"

#include <functional>

namespace sennit::cpu {

Kernel generate(const Signature& signature, const Algorithm& algorithm, const Target& target,
                const vectorize::Options& vectorizer);

} // namespace sennit::cpu
