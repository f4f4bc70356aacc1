// What this machine's CPU is called.
#pragma once

#include <string>

namespace sennit::cpu {

/// LLVM's name, such as "znver4".
std::string host_name();

} // namespace sennit::cpu
