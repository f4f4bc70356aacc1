// Compiles kernels with LLVM.
#pragma once

#include "backend/cpu/jit/polling.hpp"
#include "backend/cpu/target.hpp"
#include "kernel/ir.hpp"

#include <memory>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace sennit::cpu {

enum class CodeForm : std::uint8_t { llvm_ir, assembly, object };

/// For one thread at a time.
class CodeGenerator {
public:
  explicit CodeGenerator(Target target);
  ~CodeGenerator();
  CodeGenerator(const CodeGenerator&) = delete;
  CodeGenerator& operator=(const CodeGenerator&) = delete;

  std::string compile(const kernel::Function& function, const std::string& symbol, CodeForm form,
                      Polling polling = Polling::unbounded_loops);

private:
  Target target_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

/// Registers LLVM's back ends, once.
void initialize_llvm();

/// Changes whenever the same kernel might compile to other machine code.
std::string_view code_generator_version();

} // namespace sennit::cpu
