#include "cpu/jit/linker.hpp"

#include "base/error.hpp"
#include "cpu/jit/code_generator.hpp"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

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

Linker::~Linker() = default;

plan::KernelEntry Linker::link(const std::string& symbol, const std::string& object) {
  check(jit_->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object, symbol)));
  return checked(jit_->lookup(symbol)).toPtr<plan::KernelEntry>();
}

} // namespace sennit::cpu
