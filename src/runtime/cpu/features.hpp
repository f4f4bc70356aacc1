// The instructions that this machine's CPU has and its kernel allows, by LLVM's names.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::cpu {

/// False for a feature that no target uses.
bool host_has_feature(std::string_view feature);

std::vector<std::string> missing_features(std::span<const std::string> features);
/// Throws an unsupported error that names the target, and what is missing.
void require_features(std::string_view target, std::span<const std::string> features);

} // namespace sennit::cpu
