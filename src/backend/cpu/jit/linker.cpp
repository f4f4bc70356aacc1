#include "backend/cpu/jit/linker.hpp"

#include "backend/cpu/jit/code_generator.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "runtime/cpu/code_pages.hpp"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <array>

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
  // Where the process may not make memory executable, LLVM would only say that a symbol is missing.
  map_code(std::array<std::byte, 1>{});
  check(jit_->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object, symbol)));
  return checked(jit_->lookup(symbol)).toPtr<KernelEntry>();
}

} // namespace sennit::cpu
