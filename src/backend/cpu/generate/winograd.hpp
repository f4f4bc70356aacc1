// The kernel of a convolution by Winograd's method.
#pragma once

#include "backend/cpu/generate/writer.hpp"
#include "backend/cpu/select/filter_profile.hpp"
#include "backend/cpu/select/winograd.hpp"

namespace sennit::cpu {

/// `profile` may be left out if an earlier plan has packed the weights for this choice.
void emit_winograd(Writer& writer, const Problem& problem, const WinogradChoice& choice,
                   std::optional<FilterProfile> profile);

} // namespace sennit::cpu
