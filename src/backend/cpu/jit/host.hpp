// What this machine's CPU is and has.
#pragma once

#include <string>

namespace sennit::cpu {

/// Takes LLVM's name of a feature.
bool host_has_feature(const std::string& feature);
std::string host_name();

} // namespace sennit::cpu
