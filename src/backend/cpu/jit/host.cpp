#include "backend/cpu/jit/host.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

namespace sennit::cpu {

bool host_has_feature(const std::string& feature) {
  static const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return features.lookup(feature);
}

std::string host_name() {
  return llvm::sys::getHostCPUName().str();
}

} // namespace sennit::cpu
