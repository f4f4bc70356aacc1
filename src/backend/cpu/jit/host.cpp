#include "backend/cpu/jit/host.hpp"

#include <llvm/ADT/StringRef.h>
#include <llvm/TargetParser/Host.h>

namespace sennit::cpu {

std::string host_name() {
  return llvm::sys::getHostCPUName().str();
}

} // namespace sennit::cpu
