#include "backend/cpu/jit/linker.hpp"

#include "backend/cpu/jit/code_generator.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <cerrno>
#include <sys/mman.h>

namespace sennit::cpu {
namespace {

void check(llvm::Error error) {
  if (error) {
    fail_resource("cannot load generated code: ", llvm::toString(std::move(error)));
  }
}

template <typename T>
T checked(llvm::Expected<T> expected) {
  check(expected.takeError());
  return std::move(*expected);
}

/// LLVM would only say that a symbol is missing, after printing "Permission denied".
void require_executable_memory() {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) {
    return;
  }
  const bool is_denied =
      mprotect(page, 1, PROT_READ | PROT_EXEC) != 0 && (errno == EACCES || errno == EPERM);
  munmap(page, 1);
  if (is_denied) {
    fail_resource("this process may not make memory executable, which running on the CPU needs: "
                  "lift systemd's MemoryDenyWriteExecute, SELinux's deny_execmem or a like rule");
  }
}

} // namespace

Linker::Linker() {
  initialize_llvm();
  // Kernels have no initializers, and throw nothing.
  jit_ = checked(
      llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
}

Linker::~Linker() {
  // Unloading code takes process-wide locks of LLVM and of the unwinder.
  static ForkSafeMutex unloading;
  const std::scoped_lock lock(unloading);
  jit_.reset();
}

KernelEntry Linker::link(const std::string& symbol, const std::string& object) {
  require_executable_memory();
  check(jit_->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object, symbol)));
  return checked(jit_->lookup(symbol)).toPtr<KernelEntry>();
}

} // namespace sennit::cpu
