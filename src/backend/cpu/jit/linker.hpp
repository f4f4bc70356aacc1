// Loads compiled kernels into this process, with LLVM ORC.
#pragma once

#include "runtime/cpu/program.hpp"

#include <memory>
#include <string>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace sennit::cpu {

/// The code lives as long as the linker.
class Linker {
public:
  Linker();
  ~Linker();
  Linker(const Linker&) = delete;
  Linker& operator=(const Linker&) = delete;

  KernelEntry link(const std::string& symbol, const std::string& object);

private:
  std::unique_ptr<llvm::orc::LLJIT> jit_;
};

} // namespace sennit::cpu
